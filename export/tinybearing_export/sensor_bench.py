"""`python -m tinybearing_export.sensor_bench` prints each sensor driver's share of the CPU."""

from tinybearing.model import load_model
from tinybearing_export.bench.sensors import sensor_cpu_percent

if __name__ == "__main__":
    for name, percent in sensor_cpu_percent(load_model("default")).items():
        print(f"{name}: {percent:.1f}% of the CPU")
