"""Labels, interest models, the fairness LP, EMD and delivered ads."""
