namespace Antmicro.Renode.Peripherals.Stm32F4
{
    public interface ISpiDevice : IPeripheral
    {
        // Null while the device leaves its output floating.
        byte? Exchange(byte fromMaster);
    }

    // An 8-bit master with one device. Polled bytes take no time; DMA runs at the bus's rate.
    public class Spi : ChipPeripheral
    {
        const long CR1 = 0x00, CR2 = 0x04, SR = 0x08, DR = 0x0C;
        const uint RunningMaster = 0x344, RXDMAEN = 1, TXDMAEN = 2, RXNE = 1, TXE = 2;
        const double DeviceLimitHz = 10e6; // That of both the IIS3DWB and the SSD1306.

        readonly Dma dma;
        readonly Pin clockPin, mosiPin, misoPin;
        readonly Dma.Route receiver, transmitter;
        readonly byte[] bytes = new byte[(int)(DeviceLimitHz / 8 * Rcc.StepSeconds)];

        public Spi(Rcc rcc, int gate, uint address, Dma dma, int channel, int receiveStream, int transmitStream,
                   Pin clockPin, Pin mosiPin, Pin misoPin = null) : base(rcc, gate)
        {
            this.dma = dma;
            this.clockPin = clockPin;
            this.mosiPin = mosiPin;
            this.misoPin = misoPin;
            var dataRegister = address + (uint)DR;
            receiver = new Dma.Route { Stream = receiveStream, Channel = channel, DataRegister = dataRegister };
            transmitter = new Dma.Route { Stream = transmitStream, Channel = channel, DataRegister = dataRegister };
        }

        public ISpiDevice Device { get; set; }

        double ClockHz => BusHz / (2 << (int)(this[CR1] >> 3 & 7));

        protected override uint Read(long offset)
        {
            if(offset == DR)
            {
                this[SR] &= ~RXNE;
            }
            return offset == SR ? this[SR] | TXE : this[offset];
        }

        protected override void Write(long offset, uint value)
        {
            if(offset != DR)
            {
                this[offset] = value;
            }
            else if(IsSetUp())
            {
                Require(!Has(SR, RXNE), "a byte was sent before the last one received had been read");
                this[DR] = Exchange((byte)value);
                this[SR] |= RXNE;
            }
        }

        protected override void Step()
        {
            if(!Has(CR2, TXDMAEN) || !IsSetUp())
            {
                return;
            }
            var count = dma.FromMemory(transmitter, bytes, (int)(ClockHz / 8 * Rcc.StepSeconds));
            for(var index = 0; index < count; index++)
            {
                bytes[index] = Exchange(bytes[index]);
            }
            if(count > (Has(CR2, RXDMAEN) ? dma.ToMemory(receiver, bytes, count) : 0))
            {
                this[SR] |= RXNE;
            }
        }

        byte Exchange(byte value)
        {
            return Device?.Exchange(value) ?? (byte)(misoPin?.IsPulledDown == true ? 0x00 : 0xFF);
        }

        bool IsSetUp()
        {
            var mode = this[CR1] & 3;
            return Require((this[CR1] & ~0x3Bu) == RunningMaster, "not running as an 8-bit master")
                && Require(mode == 0 || mode == 3, "the device samples on the rising edge")
                && Require(ClockHz <= DeviceLimitHz, "the clock is over the device's 10 MHz")
                && Require(clockPin.HasFunction && mosiPin.HasFunction && misoPin?.HasFunction != false,
                           "its pins do not have its alternate function");
        }
    }
}
