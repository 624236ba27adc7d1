"""What the official nidaqmx package runs on: an interpreter in process, and a gRPC server."""
