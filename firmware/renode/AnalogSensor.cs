namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // A 100 mV/g accelerometer with one axis, biased at half the supply. The ADC takes one sample at each conversion.
    public class AnalogSensor : Accelerometer, IAnalogSource
    {
        const float VoltsPerG = 0.1f;

        readonly Adc1 bus;

        public AnalogSensor(Rcc rcc, Adc1 bus, double nominalRateHz)
        {
            this.bus = bus;
            RateHz = nominalRateHz;
        }

        public override double RateHz { get; }

        public override void Play(string path, int axis)
        {
            base.Play(path, axis);
            bus.Source = this;
        }

        // Unplugged, the wiring's pull-down holds the input at ground.
        public double NextVolts() => IsPlugged ? bus.SupplyVolts / 2 + NextG() * VoltsPerG : 0;
    }
}
