package policy

import (
	_ "embed" // for the starter policy
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// Read reads a file, or a folder's .yaml, .yml and .json files in name order.
// Hidden files and subfolders are left out.
func Read(path string) ([]File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	if !info.IsDir() {
		data, err := readFile(path)
		return []File{{path, data}}, err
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
	var files []File
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || strings.HasPrefix(name, ".") || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			continue
		}
		data, err := readFile(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		files = append(files, File{filepath.Join(path, name), data})
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("the policy folder %s has no .yaml, .yml or .json file", path)
	}
	return files, nil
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
