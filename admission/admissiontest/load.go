package admissiontest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/yamldoc"
)

// load returns nil for a source that is nil.
func load(source any) (*patch.Document, error) {
	switch documents, err := loadAll(source); {
	case err != nil || len(documents) == 0:
		return nil, err
	case len(documents) > 1:
		return nil, inFile(source, errors.New("it holds more than one document, and a request is for one object"))
	default:
		return documents[0], nil
	}
}

func inFile(source any, err error) error {
	if file, ok := source.(File); ok && err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return err
}

func loadAll(source any) ([]*patch.Document, error) {
	if value := reflect.ValueOf(source); !value.IsValid() || slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Map, reflect.Slice}, value.Kind()) && value.IsNil() {
		return nil, nil
	}
	switch source := source.(type) {
	case string:
		return parse([]byte(source))
	case []byte:
		return parse(source)
	case File:
		text, err := os.ReadFile(string(source))
		if err != nil {
			return nil, err
		}
		documents, err := parse(text)
		return documents, inFile(source, err)
	}
	document, err := patch.Parse("{}")
	if err != nil {
		return nil, err
	}
	if err = document.Set(source); reflect.ValueOf(source).Kind() != reflect.Map { // in a map, a null is its author's
		dropUnsetTimes(document)
	}
	return []*patch.Document{document}, err
}

// dropUnsetTimes makes a result the same with every k8s.io/apimachinery. Before v0.34, an ObjectMeta encodes this null.
func dropUnsetTimes(value *patch.Document) {
	if metadata := value.Get("metadata"); metadata.Get("creationTimestamp").Kind() == patch.Null {
		metadata.Remove("creationTimestamp")
	}
	for _, item := range value.Items() {
		dropUnsetTimes(item)
	}
	for _, member := range value.Members() {
		dropUnsetTimes(member)
	}
}

func parse(text []byte) (documents []*patch.Document, _ error) {
	decoder := yamldoc.NewDecoder(bytes.NewReader(text), yamldoc.Limits{})
	decoder.MergeOverrides = true
	for {
		root, err := decoder.Next()
		switch {
		case errors.Is(err, io.EOF) && documents == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case root.Tag != yamldoc.Map:
			return nil, errors.New("it is not an object; for a path, use admissiontest.File")
		}
		data, err := yamldoc.JSON(root)
		if err != nil {
			return nil, err
		}
		document, err := patch.Parse(data)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}
