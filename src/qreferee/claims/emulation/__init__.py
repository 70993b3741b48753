"""How closely a classical model can stand in for an arm."""
