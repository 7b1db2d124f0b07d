using System;
using System.Collections.Generic;
using Antmicro.Renode.Core;
using Antmicro.Renode.Logging;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // ST's IIS3DWB, read through its FIFO. The recording lies along one axis, and gravity along Z.
    // Like the real part, it runs on through the microcontroller's reset.
    public class Iis3dwb : Accelerometer, ISpiDevice, IGPIOReceiver
    {
        const int FifoCtrl3 = 0x09, FifoCtrl4 = 0x0A, WhoAmI = 0x0F, Ctrl1 = 0x10, Ctrl3 = 0x12;
        const int FifoStatus1 = 0x3A, FifoStatus2 = 0x3B, FreqFine = 0x63, FifoTag = 0x78, FifoLast = 0x7E;
        const int FifoWords = 512, Increment = 0x04, AccelerationTag = 2 << 3;
        // This part runs 0.3% fast, as a real one may, and says so in INTERNAL_FREQ_FINE.
        const int RateSteps = 2;
        const double RateStep = 0.0015;
        static readonly double[] GPerCount = { 0.061e-3, 0.488e-3, 0.122e-3, 0.244e-3 };

        readonly byte[] registers = new byte[0x80];
        readonly Queue<ulong> fifo = new Queue<ulong>();
        readonly Spi bus;
        int address = -1;
        bool selected, reading, overranSinceRead;
        double samplesDue;
        ulong word;

        public Iis3dwb(Rcc rcc, Spi bus, double nominalRateHz)
        {
            this.bus = bus;
            RateHz = nominalRateHz * (1 + RateStep * RateSteps);
            rcc.Stepped += Step;
            rcc.PowerCycled += PowerUp;
            PowerUp();
        }

        public override double RateHz { get; }

        // How many samples have fallen out of the FIFO unread.
        public int Dropped { get; private set; }

        bool Measuring => registers[Ctrl1] >> 5 == 5;

        bool Batching => (registers[FifoCtrl3] & 0xF) == 0xA && (registers[FifoCtrl4] & 7) == 6;

        public override void Play(string path, int axis)
        {
            base.Play(path, axis);
            bus.Device = this;
        }

        public override void Unplug()
        {
            base.Unplug();
            PowerUp();
        }

        public void OnGPIO(int number, bool high)
        {
            selected = !high;
            address = -1;
        }

        public byte? Exchange(byte fromMaster)
        {
            if(!IsPlugged || !selected)
            {
                return null;
            }
            byte answer = 0;
            if(address < 0)
            {
                reading = fromMaster >= 0x80;
                address = fromMaster & 0x7F;
                return answer;
            }
            if(reading)
            {
                answer = Read();
            }
            else
            {
                Write(fromMaster);
            }
            if((registers[Ctrl3] & Increment) != 0)
            {
                address = address == FifoLast ? FifoTag : (address + 1) & 0x7F;
            }
            return answer;
        }

        void PowerUp()
        {
            Array.Clear(registers, 0, registers.Length);
            registers[Ctrl3] = Increment;
            fifo.Clear();
            overranSinceRead = false;
        }

        byte Read()
        {
            switch(address)
            {
            case WhoAmI: return 0x7B;
            case FreqFine: return RateSteps;
            case FifoStatus1: return (byte)fifo.Count;
            case FifoStatus2:
                var overrun = overranSinceRead ? (fifo.Count == FifoWords ? 0x48 : 0x08) : 0;
                overranSinceRead = false;
                return (byte)(fifo.Count >> 8 | overrun);
            case FifoTag:
                word = fifo.Count > 0 ? fifo.Dequeue() : 0;
                return (byte)word;
            default:
                return address > FifoTag ? (byte)(word >> (8 * (address - FifoTag))) : registers[address];
            }
        }

        void Write(byte value)
        {
            if(address == Ctrl3 && (value & 1) != 0)
            {
                if(Measuring)
                {
                    this.ErrorLog("a software reset needs the sensor powered down");
                }
                PowerUp();
                Rewind();
                return;
            }
            registers[address] = value;
            if(address == FifoCtrl4 && (value & 7) == 0)
            {
                fifo.Clear();
                overranSinceRead = false;
            }
        }

        void Step()
        {
            if(!IsPlugged || !Measuring || !Batching)
            {
                return;
            }
            for(samplesDue += RateHz * Rcc.StepSeconds; samplesDue >= 1; samplesDue--)
            {
                if(fifo.Count == FifoWords)
                {
                    fifo.Dequeue();
                    overranSinceRead = true;
                    Dropped++;
                }
                fifo.Enqueue(FifoWord(NextG()));
            }
        }

        ulong FifoWord(double vibrationG)
        {
            ulong bytes = AccelerationTag;
            for(var index = 0; index < 3; index++)
            {
                var g = (index == Axis ? vibrationG : 0) + (index == 2 ? 1 : 0);
                var counts = Math.Round(g / GPerCount[registers[Ctrl1] >> 2 & 3]);
                bytes |= (ulong)(ushort)(short)Math.Clamp(counts, short.MinValue, short.MaxValue) << (8 + 16 * index);
            }
            return bytes;
        }
    }
}
