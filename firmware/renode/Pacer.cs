using System.Diagnostics;
using System.Threading;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // Holds emulated time to the host's clock by sleeping. Renode's own pacing spins a whole core.
    public class Pacer : IPeripheral
    {
        // Chosen round figures. It sleeps once emulated time leads by the first, and writes off a lag over the second.
        const double LeadSeconds = 0.005, LagSeconds = 0.05;

        readonly Stopwatch hostClock = Stopwatch.StartNew();
        double dueSeconds;

        public Pacer(Rcc rcc) => rcc.Stepped += Step;

        public bool Enabled { get; set; }

        public void Reset() { }

        void Step()
        {
            dueSeconds += Rcc.StepSeconds;
            var lead = dueSeconds - hostClock.Elapsed.TotalSeconds;
            if(!Enabled || lead < -LagSeconds)
            {
                dueSeconds -= lead; // Time lost on a busy host is not made up in a rush.
            }
            else if(lead > LeadSeconds)
            {
                Thread.Sleep((int)(lead * 1000));
            }
        }
    }
}
