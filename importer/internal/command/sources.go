package command

import (
	"github.com/usher/usher/importer/internal/cel"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/gatekeeper"
	"github.com/usher/usher/importer/internal/kyverno"
)

// sources are the converters, one for each engine.
func sources() []convert.Source {
	return []convert.Source{kyverno.Source, cel.Source, gatekeeper.Source}
}
