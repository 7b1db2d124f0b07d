using System;
using System.Collections.Generic;
using Antmicro.Renode.Logging;
using Antmicro.Renode.Peripherals.Bus;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // Registers behind a clock gate. A model logs an error for any use that would not work on the real chip.
    public abstract class ChipPeripheral : IDoubleWordPeripheral, IKnownSize
    {
        protected const int AlwaysClocked = -1;

        protected readonly Rcc rcc;
        readonly uint[] registers = new uint[0x40];
        readonly HashSet<string> loggedErrors = new HashSet<string>();
        readonly int gate;

        protected ChipPeripheral(Rcc rcc, int gate)
        {
            this.rcc = rcc;
            this.gate = gate;
            rcc.Stepped += Step;
        }

        public long Size => 0x100;

        public virtual void Reset() => Array.Clear(registers, 0, registers.Length);

        public uint ReadDoubleWord(long offset) => Clocked ? Read(offset) : 0;

        public void WriteDoubleWord(long offset, uint value)
        {
            if(Clocked)
            {
                Write(offset, value);
            }
        }

        protected uint this[long offset]
        {
            get => registers[offset / 4];
            set => registers[offset / 4] = value;
        }

        protected double BusHz => gate < Rcc.FirstApb2Gate ? Rcc.Apb1Hz : Rcc.Apb2Hz;

        protected virtual uint Read(long offset) => this[offset];

        protected virtual void Write(long offset, uint value) => this[offset] = value;

        // Called every Rcc.StepSeconds of emulated time.
        protected virtual void Step() { }

        protected bool Has(long offset, uint bits) => (this[offset] & bits) == bits;

        // Logs each different error once.
        protected bool Require(bool condition, string error)
        {
            if(!condition && loggedErrors.Add(error))
            {
                this.ErrorLog(error);
            }
            return condition;
        }

        bool Clocked => Require(gate == AlwaysClocked || rcc.IsClocked(gate), "used with its clock off");
    }
}
