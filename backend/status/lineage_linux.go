package status

import _ "embed"

//go:embed lineage_linux.sh
var lineageScript string
