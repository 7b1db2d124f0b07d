using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // One pin of a port, with the alternate function that connects it to a peripheral.
    public class Pin
    {
        readonly Gpio port;
        readonly int number, function;

        public Pin(Gpio port, int number, int function)
        {
            this.port = port;
            this.number = number;
            this.function = function;
        }

        public bool HasFunction => port.HasFunction(number, function);
        public bool IsAnalog => port.IsAnalog(number);
        public bool IsPulledDown => port.IsPulledDown(number);
    }

    // A port of 16 pins.
    public class Gpio : ChipPeripheral, INumberedGPIOOutput
    {
        const long MODER = 0x00, PUPDR = 0x0C, IDR = 0x10, ODR = 0x14, BSRR = 0x18, AFRL = 0x20;
        const uint Output = 1, Alternate = 2, Analog = 3, PullDown = 2;

        uint inputs;

        public Gpio(Rcc rcc, int gate) : base(rcc, gate)
        {
            Connections = Enumerable.Range(0, 16).ToDictionary(pin => pin, _ => (IGPIO)new GPIO());
        }

        public IReadOnlyDictionary<int, IGPIO> Connections { get; }

        // A bit for each output that is driven high.
        public int HighPins => Connections.Sum(pin => pin.Value.IsSet ? 1 << pin.Key : 0);

        // Sets an input from outside. It stays so through a reset.
        public void Drive(int pin, bool high) => inputs = inputs & ~(1u << pin) | (high ? 1u << pin : 0);

        public bool HasFunction(int pin, int function) =>
            Mode(pin) == Alternate && (this[AFRL + pin / 8 * 4] >> (pin % 8 * 4) & 0xF) == function;

        public bool IsAnalog(int pin) => Mode(pin) == Analog;

        public bool IsPulledDown(int pin) => (this[PUPDR] >> (2 * pin) & 3) == PullDown;

        public override void Reset()
        {
            base.Reset();
            UpdatePins();
        }

        protected override uint Read(long offset) => offset == IDR ? inputs : this[offset];

        protected override void Write(long offset, uint value)
        {
            if(offset == BSRR)
            {
                this[ODR] = (this[ODR] & ~(value >> 16) | value) & 0xFFFF;
            }
            else
            {
                this[offset] = value;
            }
            UpdatePins();
        }

        uint Mode(int pin) => this[MODER] >> (2 * pin) & 3;

        void UpdatePins()
        {
            for(var pin = 0; pin < 16; pin++)
            {
                Connections[pin].Set(Mode(pin) == Output && (this[ODR] >> pin & 1) != 0);
            }
        }
    }
}
