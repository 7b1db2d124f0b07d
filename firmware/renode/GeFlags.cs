using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using Antmicro.Renode.Peripherals.CPU;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // A Cortex-M4 stacks its four GE flags with the rest of xPSR when it takes an exception, and restores them on
    // return. Renode leaves them out of xPSR, so a handler's SIMD instruction would change the result of an
    // interrupted SEL. This saves and restores them. No register shows them, so it reaches into the core's state.
    public class GeFlags : IPeripheral
    {
        const int Xpsr = 25;
        const uint QFlag = 1 << 27, ExceptionNumber = 0x1FF;

        readonly CortexM cpu;
        readonly IntPtr flags;
        readonly Stack<(uint Exception, int Flags)> interrupted = new Stack<(uint, int)>();

        public GeFlags(CortexM cpu)
        {
            this.cpu = cpu;
            flags = FindQFlag() + sizeof(int); // The core's state has the GE flags in the next word.
            cpu.AddHookAtInterruptBegin(_ => Save());
            cpu.AddHookAtInterruptEnd(_ => Restore());
        }

        public void Reset() => interrupted.Clear();

        // Zero outside any handler. Both hooks run before it changes.
        uint RunningException => (uint)cpu.GetRegister(Xpsr).RawValue & ExceptionNumber;

        void Save()
        {
            DropUntakenEntry();
            interrupted.Push((RunningException, Marshal.ReadInt32(flags)));
        }

        void Restore()
        {
            DropUntakenEntry();
            if(interrupted.Count > 0)
            {
                Marshal.WriteInt32(flags, interrupted.Pop().Flags);
            }
        }

        // Renode also calls the first hook for an exception that it only leaves pending, which has no return.
        void DropUntakenEntry()
        {
            if(interrupted.Count > 0 && interrupted.Peek().Exception == RunningException)
            {
                interrupted.Pop();
            }
        }

        // It is the one word of the state that changes with xPSR's Q bit.
        IntPtr FindQFlag()
        {
            var state = (IntPtr)CallCore("TlibExportState");
            var before = new int[(int)CallCore("TlibGetStateSize") / sizeof(int)];
            var after = new int[before.Length];
            var xpsr = (uint)cpu.GetRegister(Xpsr).RawValue;
            cpu.SetRegister(Xpsr, xpsr ^ QFlag);
            Marshal.Copy(state, before, 0, before.Length);
            cpu.SetRegister(Xpsr, xpsr);
            Marshal.Copy(state, after, 0, after.Length);
            var index = Enumerable.Range(0, before.Length).Single(word => (before[word] ^ after[word]) == 1);
            return state + sizeof(int) * index;
        }

        object CallCore(string function)
        {
            var field = typeof(TranslationCPU).GetField(function, BindingFlags.Instance | BindingFlags.NonPublic);
            return ((Delegate)field.GetValue(cpu)).DynamicInvoke();
        }
    }
}
