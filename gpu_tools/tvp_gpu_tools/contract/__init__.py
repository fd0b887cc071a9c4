"""What a tool takes and gives: arguments, readings, caveats, errors and units."""
