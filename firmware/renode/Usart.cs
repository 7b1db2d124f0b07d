using System;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // A USART, by DMA only, paced at its baud rate in both directions.
    public class Usart : ChipPeripheral
    {
        const long DR = 0x04, BRR = 0x08, CR1 = 0x0C, CR3 = 0x14;
        const uint RE = 1 << 2, TE = 1 << 3, UE = 1 << 13, DMAR = 1 << 6, DMAT = 1 << 7;
        const double BitsPerByte = 10;
        const double BaudTolerance = 0.02; // From the host's rate: a chosen round figure.

        readonly Dma dma;
        readonly Dma.Route receiver, transmitter;
        readonly Pin transmitPin, receivePin;
        readonly double hostBaud;
        readonly byte[] bytes;
        SerialCable cable;

        public Usart(Rcc rcc, int gate, uint address, Dma dma, int channel, int receiveStream, int transmitStream,
                     int hostBaud, Pin transmitPin, Pin receivePin) : base(rcc, gate)
        {
            this.dma = dma;
            this.hostBaud = hostBaud;
            this.transmitPin = transmitPin;
            this.receivePin = receivePin;
            var dataRegister = address + (uint)DR;
            receiver = new Dma.Route { Stream = receiveStream, Channel = channel, DataRegister = dataRegister };
            transmitter = new Dma.Route { Stream = transmitStream, Channel = channel, DataRegister = dataRegister };
            bytes = new byte[(int)(hostBaud / BitsPerByte * Rcc.StepSeconds)];
        }

        public void Plug(int descriptor) => cable = new SerialCable(descriptor);

        // What arrives while nothing listens is lost, as on a wire.
        protected override void Step()
        {
            var arrived = cable?.Receive(bytes) ?? 0;
            if(!Has(CR1, UE) || !IsSetUp())
            {
                return;
            }
            if(Has(CR1, RE) && Has(CR3, DMAR))
            {
                dma.ToMemory(receiver, bytes, arrived);
            }
            var leaving = Has(CR1, TE) && Has(CR3, DMAT) ? dma.FromMemory(transmitter, bytes, bytes.Length) : 0;
            cable?.Send(bytes, leaving);
        }

        bool IsSetUp()
        {
            var baudError = Math.Abs(BusHz / this[BRR] / hostBaud - 1);
            return Require(baudError < BaudTolerance, "the baud rate is not the host's")
                && Require(transmitPin.HasFunction && receivePin.HasFunction,
                           "its pins do not have its alternate function");
        }
    }
}
