package main

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/usher/usher/"

// layers reads the rows of the manual's table of packages, from the top down.
func layers(t *testing.T) (rows [][]string) {
	manual, err := os.ReadFile("docs/architecture.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(manual), "| Layer |")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, row := range strings.Split(table, "\n")[2:] {
		rows = append(rows, regexp.MustCompile(`[a-z/]+`).FindAllString(strings.Split(row, "|")[2], -1))
	}
	return rows
}

func TestImportsRunOneWay(t *testing.T) {
	rows := layers(t)
	layerOf := func(importPath string) int {
		for name := strings.TrimPrefix(strings.TrimPrefix(importPath, module), "internal/"); name != "."; name = path.Dir(name) {
			if layer := slices.IndexFunc(rows, func(row []string) bool { return slices.Contains(row, name) }); layer >= 0 {
				return layer
			}
		}
		require.Failf(t, "a package has no layer", "%s is not in docs/architecture.md", importPath)
		return -1
	}
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./admission/...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		assert.NotRegexp(t, "client-go|controller-runtime|cel-go", paths[0])
		assert.NotEqual(t, "k8s.io/api/core/v1", paths[0], "it is large: see internal/kube/wellknown")
		if !strings.HasPrefix(paths[0], module) {
			continue
		}
		own := layerOf(paths[0])
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) {
				assert.GreaterOrEqual(t, layerOf(imported), own, "%s imports %s", paths[0], imported)
			}
			if own == len(rows)-1 {
				assert.NotContains(t, imported, "k8s.io", paths[0])
			}
		}
	}
}

func TestTheStepsOfARuleKnowOnlyTheirNeighbours(t *testing.T) {
	for name, unwanted := range map[string]string{"parse": "/engine/", "plan": "/engine/|/policy/tree", "evaluate": "/policy/(tree|parse|lower|lint)"} {
		imports, err := exec.Command("go", "list", "-deps", "./internal/policy/"+name).Output()
		require.NoError(t, err)
		assert.Empty(t, regexp.MustCompile(".*("+unwanted+").*").FindAllString(string(imports), -1), name)
	}
}
