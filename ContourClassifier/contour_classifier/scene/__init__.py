"""MRML in and out, without Qt. Call it from Slicer's main thread, unless a function says otherwise."""
