// Package output keeps the folder that policies are written to. It replaces only files that it wrote, and that nobody has edited since.
package output

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/text/atomicfile"
	"github.com/usher/usher/internal/text/yamldoc"
)

const (
	extension   = ".yaml"
	originStart = "# Imported from the "
	sealStart   = "# usher-import replaces this file until it is edited. Checksum: "
)

// A Folder is the path of the output folder.
type Folder string

// Open makes the folder if need be, and lists the policy files that it has.
func (f Folder) Open() (earlier []convert.Earlier, err error) {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(string(f))
	if err != nil {
		return nil, err
	}
	origin := regexp.MustCompile(`(?m)^\x{FEFF}?` + originStart + `(.*)\.\r?$`)
	for _, entry := range entries {
		path := filepath.Join(string(f), entry.Name())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !input.IsManifest(path) {
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		e := convert.Earlier{Name: strings.TrimSuffix(entry.Name(), filepath.Ext(path)), Policies: namesIn(text)}
		if found := origin.FindSubmatch(text); found != nil && filepath.Ext(path) == extension {
			e.Origin = string(found[1])
		}
		earlier = append(earlier, e)
	}
	return earlier, nil
}

// namesIn stops at a fault, which Check reports.
func namesIn(text []byte) (names []string) {
	decoder := yamldoc.NewDecoder(bytes.NewReader(text), yamldoc.Limits{})
	for document, err := decoder.Next(); err == nil; document, err = decoder.Next() {
		if name := (&input.Object{Node: document}).Text("name"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Path is where a policy's file is.
func (f Folder) Path(p *convert.Policy) string { return filepath.Join(string(f), p.Name+extension) }

// Write writes a policy's file. If one is in the way, the policy is left out.
func (f Folder) Write(p *convert.Policy) error {
	path := f.Path(p)
	switch existing, err := os.ReadFile(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !isSealed(existing):
		p.Refuse(source.Because("a file of its name is there, which a person has written or edited",
			"keep that file or, to import the policy again, delete it").About("%s", path))
		return nil
	}
	head := originStart + report.Printable(p.Object.String()) + ".\n"
	for _, r := range p.Rules {
		if r.Refusal != nil {
			head += "# " + report.Printable("Its rule "+r.Name+" is left out: "+r.Refusal.Reason) + ".\n"
		}
	}
	return atomicfile.Write(path, []byte(head+seal(head+string(p.Text))+string(p.Text)), 0o644)
}

func seal(rest string) string {
	sum := sha256.Sum256([]byte(rest))
	return fmt.Sprintf("%s%x\n", sealStart, sum[:8])
}

// isSealed does not count other line ends as an edit, since Git may have made them.
func isSealed(file []byte) bool {
	text := strings.ReplaceAll(string(file), "\r\n", "\n")
	head, rest, _ := strings.Cut(text, sealStart)
	_, body, _ := strings.Cut(rest, "\n")
	return text == head+seal(head+body)+body
}

// Check loads the whole folder as --strict would.
func (f Folder) Check() error {
	files, err := policy.Read(string(f))
	if err != nil {
		return err
	}
	set, err := policy.Compile(files)
	if err == nil && set.Mistakes() > 0 {
		return errors.New(strings.Join(set.Warnings, "\n"))
	}
	return err
}
