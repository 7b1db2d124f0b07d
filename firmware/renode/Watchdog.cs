namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // The independent watchdog, on the fastest oscillator that the datasheet allows.
    public class Watchdog : ChipPeripheral
    {
        const long KR = 0x00, PR = 0x04, RLR = 0x08;
        const uint Unlock = 0x5555, Feed = 0xAAAA, Start = 0xCCCC, MaxReload = 0xFFF;
        const double OscillatorHz = 47000;

        bool running;
        double countdown;

        public Watchdog(Rcc rcc) : base(rcc, AlwaysClocked) => Reset();

        public override void Reset()
        {
            base.Reset();
            running = false;
            countdown = this[RLR] = MaxReload;
        }

        protected override void Write(long offset, uint value)
        {
            if(offset != KR && !Require(this[KR] == Unlock, "its settings are locked"))
            {
                return;
            }
            this[offset] = value;
            running |= offset == KR && value == Start;
            if(offset == KR && value == Feed)
            {
                countdown = this[RLR] & MaxReload;
            }
        }

        protected override void Step()
        {
            if(running && (countdown -= OscillatorHz / (4 << (int)this[PR]) * Rcc.StepSeconds) <= 0)
            {
                running = false;
                rcc.ResetChip(Rcc.WatchdogFlags);
            }
        }
    }
}
