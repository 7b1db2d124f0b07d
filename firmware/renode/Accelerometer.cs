using System;
using System.IO;

namespace Antmicro.Renode.Peripherals.Stm32F4
{
    // What every sensor's model shares. It is unplugged until it is given a recording, which it plays in a loop.
    // A subclass's constructor takes `rcc`, its `bus` and `nominalRateHz`. On SPI, its GPIO 0 is the chip select.
    public abstract class Accelerometer : IPeripheral
    {
        float[] recordingG;
        int nextSample;

        // The rate at which it takes the recording's samples. The host asks for this, and resamples to it.
        public abstract double RateHz { get; }

        protected bool IsPlugged => recordingG != null;

        // 0, 1 or 2: the recording lies along X, Y or Z.
        protected int Axis { get; private set; }

        // The file holds float32, in g.
        public virtual void Play(string path, int axis)
        {
            var bytes = File.ReadAllBytes(path);
            var samples = new float[bytes.Length / sizeof(float)];
            Buffer.BlockCopy(bytes, 0, samples, 0, bytes.Length);
            (recordingG, nextSample, Axis) = (samples, 0, axis);
        }

        public virtual void Unplug() => recordingG = null;

        // The microcontroller's reset does not reach a sensor.
        public void Reset() { }

        public void Rewind() => nextSample = 0;

        protected double NextG()
        {
            var sample = recordingG[nextSample];
            nextSample = (nextSample + 1) % recordingG.Length;
            return sample;
        }
    }
}
