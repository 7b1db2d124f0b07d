using System;
using System.IO;
using Antmicro.Renode.Logging;
using Antmicro.Renode.Peripherals.Bus;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // The two sectors that hold the settings. The sectors with the code are plain memory, for speed.
    public class FlashStore : IBytePeripheral, IWordPeripheral, IDoubleWordPeripheral, IKnownSize
    {
        public FlashStore(int firstSector, int sectorBytes)
        {
            FirstSector = firstSector;
            SectorBytes = sectorBytes;
            Cells = new byte[2 * sectorBytes];
            Array.Fill(Cells, (byte)0xFF);
        }

        public event Action<int, uint> WordWritten;
        public int FirstSector { get; }
        public int SectorBytes { get; }
        public byte[] Cells { get; }
        public long Size => Cells.Length;

        public void Load(string path) => File.ReadAllBytes(path).CopyTo(Cells, 0);

        public void Save(string path) => File.WriteAllBytes(path, Cells);

        public void Reset() { }

        public byte ReadByte(long offset) => Cells[offset];

        public ushort ReadWord(long offset) => BitConverter.ToUInt16(Cells, (int)offset);

        public uint ReadDoubleWord(long offset) => BitConverter.ToUInt32(Cells, (int)offset);

        public void WriteByte(long offset, byte value) => this.ErrorLog("a write narrower than a word");

        public void WriteWord(long offset, ushort value) => WriteByte(offset, 0);

        public void WriteDoubleWord(long offset, uint value) => WordWritten((int)offset, value);
    }
}
