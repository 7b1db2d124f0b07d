using System;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // Programs and erases the settings' sectors, and can cut the power in the middle of either.
    public class FlashController : ChipPeripheral
    {
        const long KEYR = 0x04, SR = 0x0C, CR = 0x10;
        const uint FirstKey = 0x45670123, SecondKey = 0xCDEF89AB, PGAERR = 1 << 5, PGSERR = 1 << 7, BSY = 1 << 16;
        const uint PG = 1, SER = 2, WordWide = 2 << 8, STRT = 1 << 16, LOCK = 1u << 31;
        const double EraseSeconds = 2.0; // The datasheet's worst, for 128 KB by words.

        readonly FlashStore store;
        readonly Random tornBits = new Random(1);
        int operationsUntilCut = -1;
        bool powerIsOff;
        double eraseLeftSeconds;

        public FlashController(Rcc rcc, FlashStore store) : base(rcc, AlwaysClocked)
        {
            this.store = store;
            store.WordWritten += Program;
            this[CR] = LOCK;
        }

        public int Erases { get; private set; }
        public int Operations { get; private set; }

        // Lets this many programs and erases finish, then cuts the power in the middle of the next.
        public void CutPowerAfter(int operations) => operationsUntilCut = operations;

        public override void Reset()
        {
            base.Reset();
            this[CR] = LOCK;
            powerIsOff = false;
            rcc.Cpu.IsHalted = false;
        }

        protected override void Write(long offset, uint value)
        {
            if(offset == KEYR)
            {
                var expected = this[KEYR] == FirstKey ? SecondKey : FirstKey;
                if(Require(Has(CR, LOCK) && value == expected, "a wrong key locks the flash until reset"))
                {
                    this[KEYR] = value;
                    this[CR] &= value == SecondKey ? ~LOCK : ~0u;
                }
            }
            else if(offset == SR)
            {
                this[SR] &= ~(value & ~BSY);
            }
            else if(offset != CR || Require(!Has(CR, LOCK), "the control register is locked"))
            {
                this[offset] = value;
                if(offset == CR && Has(CR, STRT))
                {
                    Erase();
                }
            }
        }

        protected override void Step()
        {
            if(Has(SR, BSY) && (eraseLeftSeconds -= Rcc.StepSeconds) <= 0)
            {
                this[SR] &= ~BSY;
                rcc.Cpu.IsHalted = powerIsOff;
            }
        }

        void Program(int offset, uint word)
        {
            if(!Require(this[CR] == (PG | WordWide), "a write while the flash is locked or not programming"))
            {
                this[SR] |= PGSERR;
            }
            else if(!Require(offset % 4 == 0, "an unaligned write"))
            {
                this[SR] |= PGAERR;
            }
            else
            {
                Require((word & ~store.ReadDoubleWord(offset)) == 0, "only an erase turns a 0 into a 1");
                var bytes = BitConverter.GetBytes(word);
                Change(offset, 4, index => store.Cells[offset + index] & bytes[index]);
            }
        }

        // The core fetches from flash, so it stalls until the erase ends, and takes no interrupt.
        void Erase()
        {
            this[CR] &= ~STRT;
            var sector = (int)(this[CR] >> 3 & 0xF) - store.FirstSector;
            if(Require((this[CR] & ~0x78u) == (SER | WordWide) && (sector == 0 || sector == 1),
                       "an erase of something other than a settings sector"))
            {
                Change(sector * store.SectorBytes, store.SectorBytes, _ => 0xFF);
                Erases++;
                this[SR] |= BSY;
                eraseLeftSeconds = EraseSeconds;
                rcc.Cpu.IsHalted = true;
            }
        }

        // When the power fails, each bit is left old or new, by chance.
        void Change(int start, int count, Func<int, int> newByte)
        {
            if(powerIsOff)
            {
                return;
            }
            Operations++;
            powerIsOff = operationsUntilCut >= 0 && operationsUntilCut-- == 0;
            for(var index = 0; index < count; index++)
            {
                var changed = powerIsOff ? tornBits.Next(256) : 0xFF;
                store.Cells[start + index] = (byte)(store.Cells[start + index] & ~changed | newByte(index) & changed);
            }
            if(powerIsOff)
            {
                rcc.Cpu.IsHalted = true;
                rcc.CyclePower();
            }
        }
    }
}
