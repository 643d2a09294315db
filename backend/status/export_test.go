package status

// OpenRepairingEvery is [Open] with a shorter wait between repairs.
var OpenRepairingEvery = open

// LineageScript is the part of the shim that differs between systems.
var LineageScript = lineageScript
