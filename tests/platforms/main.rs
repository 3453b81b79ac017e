//! What differs between Linux, Windows and macOS. The scripts beside this file build for the other systems.
