package status

import _ "embed"

//go:embed lineage_darwin.sh
var lineageScript string
