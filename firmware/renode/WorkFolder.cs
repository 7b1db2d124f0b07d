using System;
using System.IO;
using Antmicro.Renode.Core;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // Some builds of Renode move to their own folder, and its monitor cannot quote every path.
    // So the host names its folder in the environment, and then uses only short names within it.
    public static class WorkFolder
    {
        public static void EnterWorkFolder(this Emulation emulation)
        {
            Directory.SetCurrentDirectory(Environment.GetEnvironmentVariable("TINYBEARING_WORK_FOLDER"));
        }
    }
}
