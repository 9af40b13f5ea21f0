package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/text/yamldoc"
)

// A ConfigMap is the object that holds an install's policy files.
type ConfigMap struct {
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Data       map[string]string `json:"data"`
	BinaryData map[string][]byte `json:"binaryData"`
}

// Files returns what [Read] would, for a folder in which the ConfigMap is mounted.
func (c ConfigMap) Files(folder string) ([]File, error) {
	contents := map[string][]byte{}
	maps.Copy(contents, c.BinaryData)
	for name, text := range c.Data {
		contents[name] = []byte(text)
	}
	return Select(folder, contents)
}

// unpack returns the policy files in a file that is one exported ConfigMap, and any other file as it is.
func unpack(file File) ([]File, error) {
	decoder := file.decoder()
	root, err := decoder.Next()
	if err != nil {
		return []File{file}, nil //nolint:nilerr // Compile reports it
	}
	if _, kind := yamldoc.Member(root, "kind"); kind == nil || kind.Value != "ConfigMap" {
		return []File{file}, nil
	}
	if _, err := decoder.Next(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s has more than the ConfigMap: export that alone, with kubectl get configmap NAME -o yaml", file.Name)
	}
	var configMap ConfigMap
	text, err := yamldoc.JSON(root)
	if err == nil {
		err = json.Unmarshal(text, &configMap)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a ConfigMap as kubectl writes it: %w", file.Name, err)
	}
	return configMap.Files(file.Name)
}

// RevisionOf returns a short name that changes with the files, but not with the folder that they are in.
func RevisionOf(files []File) string {
	digest := sha256.New()
	for _, file := range files {
		fmt.Fprintf(digest, "%q %d %s", filepath.Base(file.Name), len(file.Data), file.Data)
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}
