using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // Direct mode, between a peripheral and memory. Peripherals move a block at each step, for speed.
    public class Dma : ChipPeripheral, INumberedGPIOOutput
    {
        const long LISR = 0x00, LIFCR = 0x08, FirstStream = 0x10, StreamBytes = 0x18;
        const long CR = 0x00, NDTR = 0x04, PAR = 0x08, M0AR = 0x0C;
        const uint EN = 1, ToPeripheral = 1 << 6, CIRC = 1 << 8, MINC = 1 << 10;
        const uint ErrorFlag = 0x08, HalfFlag = 0x10, CompleteFlag = 0x20, AllFlags = 0x3D;
        static readonly int[] FlagShifts = { 0, 6, 16, 22 };

        readonly uint[] lengths = new uint[8];

        public Dma(Rcc rcc, int gate) : base(rcc, gate)
        {
            Connections = Enumerable.Range(0, 8).ToDictionary(stream => stream, _ => (IGPIO)new GPIO());
        }

        // The one stream and channel that the chip wires to a peripheral's request.
        public class Route
        {
            public int Stream, Channel, ItemBytes = 1;
            public uint DataRegister;
        }

        public IReadOnlyDictionary<int, IGPIO> Connections { get; }

        public override void Reset()
        {
            base.Reset();
            UpdateInterrupts();
        }

        // Returns how many of the bytes the stream took.
        public int ToMemory(Route route, byte[] bytes, int count)
        {
            return Move(route, 0, count, (address, start, length) =>
                rcc.Machine.SystemBus.WriteBytes(bytes, address, start, length));
        }

        // Returns how many bytes the stream gave.
        public int FromMemory(Route route, byte[] bytes, int count)
        {
            return Move(route, ToPeripheral, count, (address, start, length) =>
            {
                var increments = Has(Base(route.Stream) + CR, MINC);
                rcc.Machine.SystemBus.ReadBytes(address, increments ? length : 1, bytes, start);
                if(!increments)
                {
                    Array.Fill(bytes, bytes[start], start, length);
                }
            });
        }

        protected override void Write(long offset, uint value)
        {
            if(offset >= FirstStream)
            {
                WriteStream((int)((offset - FirstStream) / StreamBytes), offset, value);
            }
            else if(offset >= LIFCR)
            {
                this[offset - LIFCR] &= ~value;
            }
            UpdateInterrupts();
        }

        static long Base(int stream) => FirstStream + stream * StreamBytes;

        void WriteStream(int stream, long offset, uint value)
        {
            var isControl = offset == Base(stream) + CR;
            var running = Has(Base(stream) + CR, EN);
            if(!Require(isControl || !running, "a running stream ignores new addresses and counts"))
            {
                return;
            }
            this[offset] = value;
            if(isControl && running && (value & EN) == 0)
            {
                Raise(stream, CompleteFlag);
            }
            if(isControl && !running && (value & EN) != 0)
            {
                Require(Flags(stream) == 0, "a stream was enabled with its old flags still set");
                lengths[stream] = this[Base(stream) + NDTR];
                var isInSram = rcc.IsInSram(this[Base(stream) + M0AR]);
                if(!Require(isInSram, "a stream's buffer is outside SRAM; DMA cannot reach CCM"))
                {
                    this[offset] &= ~EN;
                    Raise(stream, ErrorFlag);
                }
            }
        }

        int Move(Route route, uint direction, int count, Action<ulong, int, int> copy)
        {
            var registers = Base(route.Stream);
            var moved = 0;
            while(moved < count && Has(registers + CR, EN) && FitsRoute(route, direction))
            {
                uint length = lengths[route.Stream], left = this[registers + NDTR];
                var items = Math.Min(left, (uint)((count - moved) / route.ItemBytes));
                var done = Has(registers + CR, MINC) ? length - left : 0;
                copy(this[registers + M0AR] + done * (ulong)route.ItemBytes, moved, (int)items * route.ItemBytes);
                moved += (int)items * route.ItemBytes;
                this[registers + NDTR] = left - items;
                if(left > length / 2 && left - items <= length / 2)
                {
                    Raise(route.Stream, HalfFlag);
                }
                if(left == items)
                {
                    Complete(route.Stream);
                }
            }
            return moved;
        }

        bool FitsRoute(Route route, uint direction)
        {
            var control = this[Base(route.Stream) + CR];
            var sizesFit = (control >> 11 & 0xF) == (route.ItemBytes == 2 ? 5 : 0);
            var wiringFits = control >> 25 == route.Channel && this[Base(route.Stream) + PAR] == route.DataRegister;
            var directionFits = (control & 0xC0) == direction && (direction == ToPeripheral || (control & MINC) != 0);
            return Require(sizesFit && wiringFits && directionFits && lengths[route.Stream] > 0,
                           "a stream's channel, direction, size, count or address does not fit its peripheral");
        }

        void Complete(int stream)
        {
            if(Has(Base(stream) + CR, CIRC))
            {
                this[Base(stream) + NDTR] = lengths[stream];
            }
            else
            {
                this[Base(stream) + CR] &= ~EN;
            }
            Raise(stream, CompleteFlag);
        }

        uint Flags(int stream) => this[LISR + stream / 4 * 4] >> FlagShifts[stream % 4] & AllFlags;

        void Raise(int stream, uint flag)
        {
            this[LISR + stream / 4 * 4] |= flag << FlagShifts[stream % 4];
            UpdateInterrupts();
        }

        void UpdateInterrupts()
        {
            for(var stream = 0; stream < 8; stream++)
            {
                // Each enable bit lies one place below its flag.
                var enabled = this[Base(stream) + CR] << 1 & (ErrorFlag | HalfFlag | CompleteFlag);
                Connections[stream].Set((Flags(stream) & enabled) != 0);
            }
        }
    }
}
