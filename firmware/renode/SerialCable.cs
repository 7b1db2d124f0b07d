using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // The master side of a non-blocking pseudo-terminal that Renode inherited. Unlike Renode's own terminal,
    // it moves whole blocks, and never stalls the chip when no program has the port open.
    public class SerialCable
    {
        const short Readable = 0x01, HungUp = 0x10;
        const int BacklogLimitBytes = 1 << 20; // Held for a host that is slow to read. A chosen round figure.

        readonly List<byte> backlog = new List<byte>();
        readonly int descriptor;
        bool isOpen;

        public SerialCable(int descriptor) => this.descriptor = descriptor;

        public int Receive(byte[] bytes)
        {
            var request = new PollRequest { Descriptor = descriptor, Wanted = Readable };
            poll(ref request, (UIntPtr)1, 0);
            isOpen = (request.Found & HungUp) == 0;
            var readable = (request.Found & Readable) != 0;
            return readable ? Math.Max(0, (int)read(descriptor, bytes, (IntPtr)bytes.Length)) : 0;
        }

        public void Send(byte[] bytes, int count)
        {
            backlog.AddRange(new ArraySegment<byte>(bytes, 0, count));
            if(!isOpen || backlog.Count > BacklogLimitBytes)
            {
                backlog.Clear();
            }
            if(backlog.Count > 0)
            {
                var block = backlog.GetRange(0, Math.Min(backlog.Count, 4096)).ToArray();
                backlog.RemoveRange(0, Math.Max(0, (int)write(descriptor, block, (IntPtr)block.Length)));
            }
        }

        struct PollRequest
        {
            public int Descriptor;
            public short Wanted, Found;
        }

        [DllImport("libc")]
        static extern int poll(ref PollRequest request, UIntPtr count, int timeoutMs);

        [DllImport("libc")]
        static extern IntPtr read(int descriptor, byte[] bytes, IntPtr count);

        [DllImport("libc")]
        static extern IntPtr write(int descriptor, byte[] bytes, IntPtr count);
    }
}
