zero: -0.0
