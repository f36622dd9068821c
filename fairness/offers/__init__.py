"""The audit of what a service offers by place: prices, speeds, waits, fees and approvals."""
