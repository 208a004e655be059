"""Any world as compiled rules: what a user writes, and the kernels that are made from it."""
