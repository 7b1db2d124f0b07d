using System;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Timers;
using Antmicro.Renode.Time;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // An up-counter, with its trigger output and a tachometer on channel 2's capture input.
    public class Timer : ChipPeripheral
    {
        const long CR1 = 0x00, CR2 = 0x04, DIER = 0x0C, SR = 0x10, EGR = 0x14, CCMR1 = 0x18, CCER = 0x20;
        const long CNT = 0x24, PSC = 0x28, ARR = 0x2C, CCR2 = 0x38;
        const uint CEN = 1, CC2 = 1 << 2, CC2OF = 1 << 10, CC2E = 1 << 4, TriggerOnUpdate = 2;
        const ulong PulseClockHz = 1000000000;

        readonly Pin capturePin;
        readonly LimitTimer pulses;
        double startSeconds;
        uint prescaler;

        public Timer(Rcc rcc, int gate, Pin capturePin = null) : base(rcc, gate)
        {
            this.capturePin = capturePin;
            pulses = new LimitTimer(rcc.Machine.ClockSource, PulseClockHz, this, "pulse", 1, Direction.Ascending,
                                    eventEnabled: true, autoUpdate: true);
            pulses.LimitReached += Capture;
        }

        public GPIO IRQ { get; } = new GPIO();

        public double TriggerHz =>
            Has(CR1, CEN) && (this[CR2] >> 4 & 7) == TriggerOnUpdate ? CountHz / (this[ARR] + 1.0) : 0;

        double CountHz => Rcc.TimerHz / (prescaler + 1);

        uint Count => Has(CR1, CEN) ? (uint)((ulong)((rcc.Seconds - startSeconds) * CountHz) % (this[ARR] + 1ul)) : 0;

        // Starts the tachometer's pulses, or with 0 stops them.
        public void Pulse(double rateHz)
        {
            pulses.Limit = rateHz > 0 ? (ulong)Math.Round(PulseClockHz / rateHz) : 1;
            pulses.Enabled = rateHz > 0;
        }

        public override void Reset()
        {
            base.Reset();
            prescaler = 0;
            IRQ.Unset();
        }

        protected override uint Read(long offset)
        {
            if(offset == CCR2)
            {
                Write(SR, ~CC2);
            }
            return offset == CNT ? Count : this[offset];
        }

        protected override void Write(long offset, uint value)
        {
            if(offset == EGR || offset == CR1 && !Has(CR1, CEN))
            {
                startSeconds = rcc.Seconds;
            }
            if(offset == CNT)
            {
                startSeconds = rcc.Seconds - value / CountHz;
            }
            if(offset == EGR)
            {
                prescaler = this[PSC];
            }
            this[offset] = offset == SR ? this[SR] & value : value;
            IRQ.Set(Has(SR, CC2) && Has(DIER, CC2));
        }

        void Capture()
        {
            if(Has(CCER, CC2E) && Require((this[CCMR1] >> 8 & 3) == 1 && capturePin.HasFunction,
                                          "channel 2 does not capture the tachometer's pin"))
            {
                this[SR] |= Has(SR, CC2) ? CC2OF : CC2;
                this[CCR2] = Count;
                IRQ.Set(Has(DIER, CC2));
            }
        }
    }
}
