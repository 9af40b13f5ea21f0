package policy

import (
	"bytes"
	_ "embed" // for the starter policy
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/internal/policy/parse"
	"github.com/usher/usher/internal/text/yamldoc"
)

// maxFileBytes is four times what a ConfigMap holds.
const maxFileBytes = 4 << 20

//go:embed starter.yaml
var starter string

// A File is a policy file's contents, and the name by which messages know it.
type File struct {
	Name string
	Data []byte
}

// Starter returns the policy that serves when none is given.
func Starter() []File { return []File{{"starter.yaml", []byte(starter)}} }

// Read reads each path in turn: a file, an exported ConfigMap, or a folder's .yaml, .yml and .json files in name order.
// Hidden files, subfolders and the files of packaging tools are left out.
func Read(paths ...string) (all []File, err error) {
	for _, path := range paths {
		files, err := read(path)
		if err != nil {
			return nil, err
		}
		// Beside others, an empty file would pass for values that change nothing.
		if len(paths) > 1 && files[0].Name == path && files[0].isEmpty() {
			return nil, fmt.Errorf("%s is empty: for a cluster that keeps every default, write a Values document with values: {}", path)
		}
		for _, file := range files {
			if slices.ContainsFunc(all, func(earlier File) bool { return filepath.Clean(earlier.Name) == filepath.Clean(file.Name) }) {
				return nil, fmt.Errorf("the policy file %s is given twice: name it, or its folder, once", file.Name)
			}
		}
		all = append(all, files...)
	}
	return all, nil
}

func (f File) isEmpty() bool {
	_, err := f.decoder().Next()
	return errors.Is(err, io.EOF)
}

func read(path string) ([]File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	if !info.IsDir() {
		data, err := readFile(path)
		if err != nil {
			return nil, err
		}
		return unpack(File{path, data})
	}
	// A kubelet updates a ConfigMap by swapping this link. Following it once
	// gives all files from the same version.
	folder := path
	if version, err := filepath.EvalSymlinks(filepath.Join(path, "..data")); err == nil {
		folder = version
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	contents := map[string][]byte{}
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && isPolicyName(name) {
			if contents[name], err = readFile(filepath.Join(folder, name)); err != nil {
				return nil, err
			}
		}
	}
	return Select(path, contents)
}

// Select returns what [Read] would, for a folder that has these contents by name.
func Select(folder string, contents map[string][]byte) (files []File, err error) {
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		if isPolicyName(name) && !belongsToATool(name, contents[name]) {
			files = append(files, File{filepath.Join(folder, name), contents[name]})
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("the policy folder %s has no .yaml, .yml or .json file with a policy", folder)
	}
	return files, nil
}

func isPolicyName(name string) bool {
	return !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// belongsToATool reports whether a file is one that Kustomize, Helm or the like keeps
// beside what it packages. Whatever its name, a file that may be a policy is not.
func belongsToATool(name string, data []byte) bool {
	stem := strings.ToLower(strings.TrimSuffix(name, filepath.Ext(name)))
	named := slices.Contains([]string{"kustomization", "kustomizeconfig", "chart", "values", "skaffold", "fleet"}, stem) || strings.HasSuffix(stem, ".schema")
	if !named && !bytes.Contains(data, []byte("kustomize")) && !bytes.Contains(data, []byte("builtin")) {
		return false // a server reads its folder again and again
	}
	decoder := yamldoc.NewDecoder(bytes.NewReader(data), yamldoc.Limits{})
	for first := true; ; first = false {
		root, err := decoder.Next()
		if err != nil { // Compile reports a broken file, and takes an empty one
			return errors.Is(err, io.EOF) && !first
		}
		var group string
		if _, apiVersion := yamldoc.Member(root, "apiVersion"); apiVersion != nil {
			group, _, _ = strings.Cut(apiVersion.Value, "/")
		}
		rules, _ := yamldoc.Member(root, "rules")
		_, kind := yamldoc.Member(root, "kind")
		mayBePolicy := rules != nil || kind != nil && kind.Value == parse.ValuesKind || strings.HasPrefix(group, "usher")
		if mayBePolicy || !named && group != "kustomize.config.k8s.io" && group != "builtin" {
			return false
		}
	}
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB: split it into a folder of files", path, maxFileBytes>>20)
	}
	return data, nil
}
