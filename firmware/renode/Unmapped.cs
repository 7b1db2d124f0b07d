using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.IRQControllers;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // The holes around the memories, where the chip raises a bus fault and Renode alone would read zero.
    // The fault is imprecise here: it arrives a few instructions late, and with no address.
    public class Unmapped : IBytePeripheral, IWordPeripheral, IDoubleWordPeripheral
    {
        const int HardFault = 3;
        const uint ImpreciseBusError = 1 << 10;

        readonly Rcc rcc;
        readonly NVIC nvic;

        public Unmapped(Rcc rcc, NVIC nvic)
        {
            this.rcc = rcc;
            this.nvic = nvic;
        }

        public void Reset() { }

        public byte ReadByte(long offset) => Fault();

        public ushort ReadWord(long offset) => Fault();

        public uint ReadDoubleWord(long offset) => Fault();

        public void WriteByte(long offset, byte value) => Fault();

        public void WriteWord(long offset, ushort value) => Fault();

        public void WriteDoubleWord(long offset, uint value) => Fault();

        byte Fault()
        {
            rcc.Cpu.FaultStatus |= ImpreciseBusError;
            nvic.SetPendingIRQ(HardFault);
            return 0;
        }
    }
}
