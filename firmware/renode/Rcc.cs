using System;
using System.Linq;
using Antmicro.Renode.Core;
using Antmicro.Renode.Logging;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.Memory;
using Antmicro.Renode.Peripherals.Timers;
using Antmicro.Renode.Time;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // Reset and clock control. It also steps the other models, since one Renode timer is far cheaper than many.
    public class Rcc : IDoubleWordPeripheral, IKnownSize
    {
        public const double StepSeconds = 0.001;
        public const double Apb1Hz = 42e6, Apb2Hz = 84e6, TimerHz = 84e6;
        public const int FirstApb2Gate = 160;

        // What each kind of reset leaves in CSR.
        public const uint PowerFlags = 0x0E000000, PinFlags = 0x04000000;
        public const uint SoftwareFlags = 0x14000000, WatchdogFlags = 0x24000000;

        const long CR = 0x00, PLLCFGR = 0x04, CFGR = 0x08, CSR = 0x74;
        const uint HSEON = 1u << 16, HSEBYP = 1u << 18, PLLON = 1u << 24, RMVF = 1u << 24, SourcePll = 2;
        const uint PllAfterReset = 0x24003010;
        const ulong FlashAccessControl = 0x40023C00;
        const double InternalOscillatorHz = 16e6;
        const double FlashHz = 30e6; // At 2.7 V or more. Each multiple of this in the core's clock costs a wait state.

        readonly uint[] registers = new uint[0x100];
        readonly LimitTimer steps;
        readonly double coreHz, hseHz;
        readonly bool hseBypass;
        readonly MappedMemory sram, ccm;
        uint resetFlags = PowerFlags, nextResetFlags = SoftwareFlags;

        public Rcc(IMachine machine, CortexM cpu, int coreHz, int hseHz, bool hseBypass, MappedMemory sram,
                   MappedMemory ccm = null)
        {
            this.coreHz = coreHz;
            this.hseHz = hseHz;
            this.hseBypass = hseBypass;
            this.sram = sram;
            this.ccm = ccm;
            Machine = machine;
            Cpu = cpu;
            steps = new LimitTimer(machine.ClockSource, 1000000, this, "step", (ulong)(StepSeconds * 1e6),
                                   Direction.Ascending, enabled: true, eventEnabled: true);
            steps.LimitReached += () => Stepped?.Invoke();
            registers[PLLCFGR / 4] = PllAfterReset;
        }

        public event Action Stepped;
        public event Action PowerCycled;
        public IMachine Machine { get; }
        public CortexM Cpu { get; }
        public long Size => 0x400;
        public int Resets { get; private set; }

        public double Seconds
        {
            get
            {
                if(Machine.SystemBus.TryGetCurrentCPU(out _))
                {
                    Cpu.SyncTime();
                }
                return Machine.ClockSource.CurrentValue.TotalSeconds;
            }
        }

        public void PressReset() => ResetChip(PinFlags);

        public void CyclePower() => ResetChip(PowerFlags);

        public void ResetChip(uint flags)
        {
            nextResetFlags = flags;
            Machine.RequestReset();
        }

        public void Reset()
        {
            if(nextResetFlags == PowerFlags)
            {
                resetFlags = 0;
                ScrambleRam();
                PowerCycled?.Invoke();
            }
            resetFlags |= nextResetFlags;
            nextResetFlags = SoftwareFlags;
            Array.Clear(registers, 0, registers.Length);
            registers[PLLCFGR / 4] = PllAfterReset;
            steps.Reset();
            Resets++;
        }

        // After power-up, real RAM holds noise, not zeros.
        public void ScrambleRam()
        {
            foreach(var ram in new[] { sram, ccm }.Where(ram => ram != null))
            {
                var noise = new byte[ram.Size];
                new Random(Resets).NextBytes(noise);
                ram.WriteBytes(0, noise);
            }
        }

        public bool IsInSram(ulong address) => Machine.SystemBus.WhatPeripheralIsAt(address) == sram;

        // A gate counts bits from the start of AHB1ENR.
        public bool IsClocked(int gate) => (registers[0x30 / 4 + gate / 32] >> (gate % 32) & 1) != 0;

        public uint ReadDoubleWord(long offset)
        {
            var value = registers[offset / 4];
            switch(offset)
            {
            case CR: return value | (value & (HSEON | PLLON)) << 1; // Each is ready at once.
            case CFGR: return value | (value & 3) << 2;
            case CSR: return resetFlags;
            default: return value;
            }
        }

        public void WriteDoubleWord(long offset, uint value)
        {
            registers[offset / 4] = offset == CFGR ? value & ~0xCu : value;
            if(offset == CSR && (value & RMVF) != 0)
            {
                resetFlags = 0;
            }
            if(offset == CFGR && (value & 3) == SourcePll)
            {
                CheckClockTree();
            }
        }

        // The models run at the rates of the board's description, so the firmware must have set exactly those.
        void CheckClockTree()
        {
            uint pll = registers[PLLCFGR / 4], buses = registers[CFGR / 4];
            var inputHz = ((pll & 1 << 22) != 0 ? hseHz : InternalOscillatorHz) / (pll & 0x3F);
            var vcoHz = inputHz * (pll >> 6 & 0x1FF);
            var running = (registers[CR / 4] & (HSEON | HSEBYP | PLLON)) == (HSEON | (hseBypass ? HSEBYP : 0) | PLLON);
            var inRange = inputHz >= 1e6 && inputHz <= 2e6 && vcoHz >= 100e6 && vcoHz <= 432e6;
            var divided = (buses >> 4 & 0xF) == 0
                && ApbHz(buses >> 10 & 7) == Apb1Hz && ApbHz(buses >> 13 & 7) == Apb2Hz;
            if(!running || !inRange || !divided || vcoHz / (2 + 2 * (pll >> 16 & 3)) != coreHz)
            {
                this.ErrorLog("the clock tree does not give {0}, 42 and 84 MHz", coreHz / 1e6);
            }
            var waitStates = Math.Ceiling(coreHz / FlashHz) - 1;
            if((Machine.SystemBus.ReadDoubleWord(FlashAccessControl) & 7) < waitStates)
            {
                this.ErrorLog("{0} MHz needs {1} flash wait states", coreHz / 1e6, waitStates);
            }
        }

        double ApbHz(uint prescalerCode) => prescalerCode < 4 ? coreHz : coreHz / (2 << (int)(prescalerCode - 4));
    }
}
