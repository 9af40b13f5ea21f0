// Package replay plays the kyverno-test.yaml files of a folder against the converted policies.
package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	authentication "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamldoc"
)

// A Suite is one test file, with the files that it names.
type Suite struct {
	file string
	spec testFile
	user userInfo
	// stored are the objects that the cluster is said to have.
	resources, stored []*source.Object
	// lacks is a file that the test names, and that does not exist.
	lacks string
}

type testFile struct {
	Policies, Resources, Exceptions, ParamResources, ClusterResources []string
	Variables, Userinfo, Context                                      string
	Values                                                            values
	APICallResponses, GlobalContextEntries                            []json.RawMessage
	Results                                                           []expectation
}

type expectation struct {
	Policy, Rule, Kind, Operation, Result, Namespace string
	Resource, PatchedResource, PatchedResources      string
	Resources                                        []string
	ResourceSpecs                                    []struct{ Namespace, Name string }
}

type variables map[string]json.RawMessage

type named struct {
	Name   string
	Values variables
}

type values struct {
	GlobalValues variables
	Policies     []struct {
		Name             string
		Resources, Rules []named
	}
	NamespaceSelector []struct {
		Name   string
		Labels map[string]string
	}
	Namespaces   []struct{ Metadata metav1.ObjectMeta }
	Subresources []struct{ Subresource, ParentResource metav1.APIResource }
}

type userInfo struct {
	Roles, ClusterRoles []string
	UserInfo            authentication.UserInfo
}

// Found is the tests in some folders.
type Found struct {
	Suites   []*Suite
	Problems []*input.Problem
}

// Find reads the test files in the folders among the paths, hidden ones too.
func Find(paths []string) (found Found) {
	for _, path := range paths {
		// What cannot be read is reported with the policies.
		_ = filepath.WalkDir(path, func(file string, entry fs.DirEntry, _ error) error {
			if name := filepath.Base(file); entry != nil && !entry.IsDir() && (name == "kyverno-test.yaml" || name == "kyverno-test.yml") {
				s := &Suite{file: file}
				if err := s.read(); err != nil {
					found.Problems = append(found.Problems, &input.Problem{File: file, Message: err.Error()})
				} else {
					found.Suites = append(found.Suites, s)
				}
			}
			return nil
		})
	}
	return found
}

func (s *Suite) read() (err error) {
	if err := s.decode(filepath.Base(s.file), &s.spec); err != nil {
		return err
	}
	for i, e := range s.spec.Results {
		if !slices.Contains([]string{"pass", "fail", "skip", "warn", "error"}, e.Result) {
			return fmt.Errorf("results[%d].result is %q, and not one of pass, fail, skip, warn, error", i, e.Result)
		}
	}
	spec := s.spec
	named := slices.Concat(spec.Policies, spec.Resources, spec.Exceptions, spec.ParamResources, spec.ClusterResources, []string{spec.Variables, spec.Userinfo, spec.Context})
	if s.lacks = s.missing(named...); s.lacks != "" {
		return nil
	}
	err = errors.Join(s.decode(s.spec.Variables, &s.spec.Values), s.decode(s.spec.Userinfo, &s.user))
	resources, resourcesErr := s.objects(s.spec.Resources...)
	stored, storedErr := s.objects(s.spec.ParamResources...)
	s.resources, s.stored = resources, stored
	for _, name := range append(s.spec.ClusterResources, s.spec.Context) {
		err = errors.Join(err, s.readCluster(name))
	}
	return errors.Join(err, resourcesErr, storedErr)
}

func (s *Suite) path(name string) string { return filepath.Join(filepath.Dir(s.file), name) }

// decode does nothing for a file that is not named.
func (s *Suite) decode(name string, into any) error {
	if name == "" {
		return nil
	}
	file, err := os.Open(s.path(name))
	if err != nil {
		return err
	}
	defer file.Close()
	document, err := yamldoc.NewDecoder(file, yamldoc.Limits{}).Next()
	if errors.Is(err, io.EOF) {
		return errors.New(name + " is empty")
	}
	if err != nil {
		return err
	}
	text, err := yamldoc.JSON(document)
	return errors.Join(err, json.Unmarshal(text, into))
}

func (s *Suite) objects(names ...string) ([]*source.Object, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = s.path(name)
	}
	return objectsIn(source.ReadFiles(paths, strings.NewReader("")))
}

func objectsIn(files source.Files) ([]*source.Object, error) {
	if i := slices.IndexFunc(files.Problems, func(p *input.Problem) bool { return !p.Note }); i >= 0 {
		return nil, files.Problems[i]
	}
	return files.Objects, nil
}

// readCluster reads a Context or a ClusterResource, which hold objects and name files of definitions.
func (s *Suite) readCluster(name string) error {
	var holder struct {
		Spec struct {
			CRDs      []string
			Resources []json.RawMessage
		}
	}
	err := s.decode(name, &holder)
	for _, file := range holder.Spec.CRDs {
		definitions, readErr := s.objects(filepath.Join(filepath.Dir(name), file))
		s.stored, err = append(s.stored, definitions...), errors.Join(err, readErr)
	}
	for _, text := range holder.Spec.Resources {
		objects, readErr := objectsIn(source.ReadFiles([]string{"-"}, strings.NewReader(string(text))))
		s.stored, err = append(s.stored, objects...), errors.Join(err, readErr)
	}
	return err
}

// CustomKinds returns the tests' definitions and custom resources, from which a policy's kinds can be resolved.
func (f Found) CustomKinds() []*source.Object {
	var objects []*source.Object
	for _, s := range f.Suites {
		objects = append(append(objects, s.resources...), s.stored...)
	}
	return slices.DeleteFunc(objects, func(o *source.Object) bool {
		return target.Of(o.APIVersion, o.Kind).Builtin() && o.Kind != "CustomResourceDefinition" || o.Kind == "PolicyException"
	})
}

// File is the path of the test file.
func (s *Suite) File() string { return s.file }
