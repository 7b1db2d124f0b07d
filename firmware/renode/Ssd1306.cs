using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;
using Antmicro.Renode.Logging;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // A 128x64 module with its internal charge pump. Its GPIO inputs are CS, DC and RES, in that order.
    public class Ssd1306 : ISpiDevice, IGPIOReceiver
    {
        const int Width = 128, Pages = 8, Horizontal = 0, PageMode = 2;
        const int Select = 0, IsData = 1, NotReset = 2;
        static readonly Dictionary<int, int> ArgumentCounts = new Dictionary<int, int>
        {
            [0x20] = 1, [0x21] = 2, [0x22] = 2, [0x81] = 1, [0x8D] = 1, [0xA8] = 1,
            [0xD3] = 1, [0xD5] = 1, [0xD9] = 1, [0xDA] = 1, [0xDB] = 1,
        };

        readonly bool[] pins = new bool[3];
        readonly byte[] ram = new byte[Width * Pages];
        readonly List<byte> command = new List<byte>();
        byte[] lastPicture = new byte[Width * Pages];
        bool isOn, chargePumpOn, mirrored, flipped, inverted, allLit, interleaved;
        int mode, rows, startLine, offset, column, page, firstColumn, lastColumn, firstPage, lastPage;

        public Ssd1306(Spi bus)
        {
            bus.Device = this;
            PowerUp();
        }

        // The last whole picture as an upright module shows it: in hex, page after page of columns.
        public string Picture => Convert.ToHexString(lastPicture);

        public void Reset() { }

        public void OnGPIO(int number, bool high)
        {
            pins[number] = high;
            if(!pins[NotReset])
            {
                PowerUp();
            }
        }

        public byte? Exchange(byte fromMaster)
        {
            if(!pins[Select] && pins[NotReset])
            {
                if(pins[IsData])
                {
                    ReceivePixels(fromMaster);
                }
                else
                {
                    ReceiveCommand(fromMaster);
                }
            }
            return null;
        }

        void PowerUp()
        {
            isOn = chargePumpOn = mirrored = flipped = inverted = allLit = false;
            interleaved = true;
            (mode, rows, startLine, offset, column, page) = (PageMode, 64, 0, 0, 0, 0);
            (firstColumn, lastColumn, firstPage, lastPage) = (0, Width - 1, 0, Pages - 1);
            command.Clear();
            lastPicture = new byte[ram.Length];
        }

        void ReceiveCommand(byte value)
        {
            command.Add(value);
            if(command.Count > (ArgumentCounts.TryGetValue(command[0], out var count) ? count : 0))
            {
                RunCommand(command[0], command.ElementAtOrDefault(1), command.ElementAtOrDefault(2));
                command.Clear();
            }
        }

        void RunCommand(int code, int first, int second)
        {
            var odd = code % 2 == 1;
            switch(code)
            {
            case 0x20 when first == Horizontal || first == PageMode: mode = first; break;
            case 0x21: (column, firstColumn, lastColumn) = (first % Width, first % Width, second % Width); break;
            case 0x22: (page, firstPage, lastPage) = (first % Pages, first % Pages, second % Pages); break;
            case 0x8D: chargePumpOn = (first & 0x04) != 0; break;
            case 0xA0: case 0xA1: mirrored = odd; break;
            case 0xA4: case 0xA5: allLit = odd; break;
            case 0xA6: case 0xA7: inverted = odd; break;
            case 0xA8: rows = first % 64 + 1; break;
            case 0xAE: case 0xAF: isOn = odd; break;
            case 0xC0: case 0xC8: flipped = code == 0xC8; break;
            case 0xD3: offset = first % 64; break;
            case 0xDA: interleaved = first == 0x12; break;
            case 0x2E: case 0x81: case 0xD5: case 0xD9: case 0xDB: break; // These move no pixel.
            case var line when line >> 6 == 1: startLine = line % 64; break;
            default: this.ErrorLog("command 0x{0:X2} is not modelled", code); break;
            }
        }

        void ReceivePixels(byte value)
        {
            ram[page * Width + column] = value;
            if(column++ != lastColumn)
            {
                column %= Width;
                return;
            }
            column = firstColumn;
            if(mode == Horizontal)
            {
                page = page == lastPage ? firstPage : (page + 1) % Pages;
            }
            if(page == firstPage)
            {
                lastPicture = Render();
            }
        }

        byte[] Render()
        {
            var picture = new byte[ram.Length];
            for(var y = 0; y < rows && isOn && chargePumpOn && interleaved; y++)
            {
                var line = ((flipped ? y : rows - 1 - y) + startLine + offset) % 64;
                for(var x = 0; x < Width; x++)
                {
                    var lit = (ram[line / 8 * Width + (mirrored ? x : Width - 1 - x)] >> (line % 8) & 1) != 0;
                    picture[y / 8 * Width + x] |= (byte)(allLit || lit != inverted ? 1 << (y % 8) : 0);
                }
            }
            return picture;
        }
    }
}
