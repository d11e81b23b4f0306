"""exp and log to float32 precision. Unlike libm's, a loop over these vectorizes."""

import numpy as np

from corpusvec.pipeline.kernels import kernel

f32 = np.float32


@kernel
def exp(power: np.float32) -> np.float32:
    """For powers up to 80. Those under -60 count as -60, which keeps denormals away."""
    twos = max(power, f32(-60)) * f32(1.442695041)
    whole = np.floor(twos + f32(0.5))
    x = (twos - whole) * f32(0.693147181)
    tail = f32(1 / 6) + x * (f32(1 / 24) + x * (f32(1 / 120) + x * f32(1 / 720)))
    scale = np.int32((np.int32(whole) + 127) << 23).view(f32)
    return f32(scale * (f32(1) + x * (f32(1) + x * (f32(0.5) + x * tail))))


@kernel
def log(value: np.float32) -> np.float32:
    """For positive values."""
    bits = f32(value).view(np.int32)
    twos = np.int32((bits - 0x3F3504F3) >> 23)  # leaves a factor between √½ and √2
    factor = np.int32(bits - (twos << 23)).view(f32)
    z = (factor - f32(1)) / (factor + f32(1))
    series = f32(2) + z * z * (f32(2 / 3) + z * z * (f32(2 / 5) + z * z * f32(2 / 7)))
    return f32(z * series + f32(twos) * f32(0.693147181))
