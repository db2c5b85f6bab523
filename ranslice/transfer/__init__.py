"""Moving what one policy has learnt to others."""
