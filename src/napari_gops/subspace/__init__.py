"""The mathematics of GOPS MS (Pan, Shang, Schnieders and Wong). It knows nothing of pixels."""
