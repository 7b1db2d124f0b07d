using System;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    public interface IAnalogSource
    {
        void Rewind();

        double NextVolts();
    }

    // ADC1 on one input, as TIM3 triggers it. With no source, the wiring's pull-down holds the input at ground.
    public class Adc1 : ChipPeripheral
    {
        const long SR = 0x00, CR2 = 0x08, SMPR1 = 0x0C, SMPR2 = 0x10, SQR3 = 0x34;
        const uint OVR = 1 << 5, ADON = 1, DMA = 1 << 8, DDS = 1 << 9, ALIGN = 1 << 11, TriggerTim3 = 8;
        const int ConversionClocks = 12, FullScaleCodes = 4096;
        const ulong CommonControl = 0x40012304;
        const double ClockLimitHz = 36e6;
        static readonly int[] SampleClocks = { 3, 15, 28, 56, 84, 112, 144, 480 };
        static readonly Dma.Route Route = new Dma.Route { Stream = 0, ItemBytes = 2, DataRegister = 0x4001204C };

        readonly Dma dma;
        readonly Timer trigger;
        readonly int channel;
        readonly Pin pin;
        readonly byte[] bytes = new byte[4096];
        double samplesDue, clockHz;

        public Adc1(Rcc rcc, int gate, Dma dma, Timer trigger, int channel, Pin pin, int supplyMillivolts)
            : base(rcc, gate)
        {
            this.dma = dma;
            this.trigger = trigger;
            this.channel = channel;
            this.pin = pin;
            SupplyVolts = supplyMillivolts / 1000.0;
        }

        // It is also the ADC's reference.
        public double SupplyVolts { get; }

        public IAnalogSource Source { get; set; }

        protected override void Write(long offset, uint value)
        {
            if(offset == CR2 && !Has(CR2, ADON))
            {
                Source?.Rewind();
                clockHz = BusHz / (2 + 2 * (rcc.Machine.SystemBus.ReadDoubleWord(CommonControl) >> 16 & 3));
            }
            this[offset] = offset == SR ? this[SR] & value : value;
        }

        protected override void Step()
        {
            if(!Has(CR2, ADON) || this[CR2] >> 28 == 0 || Has(SR, OVR) || !IsSetUp())
            {
                return;
            }
            samplesDue += trigger.TriggerHz * Rcc.StepSeconds;
            var count = 0;
            for(; samplesDue >= 1; samplesDue--)
            {
                var volts = Source?.NextVolts() ?? 0;
                var code = (int)Math.Clamp(Math.Round(volts / SupplyVolts * FullScaleCodes), 0, FullScaleCodes - 1);
                code <<= Has(CR2, ALIGN) ? 4 : 0;
                bytes[count++] = (byte)code;
                bytes[count++] = (byte)(code >> 8);
            }
            if(dma.ToMemory(Route, bytes, count) < count)
            {
                this[SR] |= OVR;
            }
        }

        bool IsSetUp()
        {
            var samplingCode = this[channel < 10 ? SMPR2 : SMPR1] >> (3 * (channel % 10)) & 7;
            var clocks = SampleClocks[samplingCode] + ConversionClocks;
            return Require((this[CR2] >> 24 & 0xF) == TriggerTim3 && Has(CR2, DMA | DDS), "not set for TIM3 and DMA")
                && Require(this[SQR3] == channel && pin.IsAnalog, "it does not read the sensor's pin")
                && Require(clockHz <= ClockLimitHz, "its clock is over 36 MHz")
                && Require(clocks * trigger.TriggerHz < clockHz, "a trigger comes before the conversion ends");
        }
    }
}
