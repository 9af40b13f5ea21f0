// Command image packs static binaries into a container image, as the Dockerfile
// does. It is a module of its own, to keep the registry client out of Usher's.
//
//	image (-push | -out DIR) REFERENCE ARCH=BINARY...
package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	entrypoint = "webhook"
	// rootsFile is the first place where Go looks on Linux.
	rootsFile = "etc/ssl/certs/ca-certificates.crt"
)

type platformImage struct {
	v1.Image
	arch string
}

func main() {
	push := flag.Bool("push", false, "push one image for all architectures")
	out := flag.String("out", ".", "without -push, write an archive for each architecture into this `folder`")
	flag.Parse()
	if err := run(*push, *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(push bool, out string, args []string) error {
	if len(args) < 2 {
		return errors.New("give a reference and at least one ARCH=BINARY")
	}
	tag, err := name.NewTag(args[0])
	if err != nil {
		return err
	}
	if push && !strings.Contains(args[0], "/") {
		return fmt.Errorf("%s names no registry to push to; set IMAGE=REGISTRY/%[1]s", args[0])
	}
	var images []platformImage
	for _, arg := range args[1:] {
		arch, binary, _ := strings.Cut(arg, "=")
		image, err := pack(arch, binary)
		if err != nil {
			return err
		}
		images = append(images, platformImage{image, arch})
	}
	if push {
		return pushIndex(tag, images)
	}
	return writeArchives(tag, images, out)
}

// roots returns the authorities that Mozilla trusts, for a handler that calls an HTTPS service.
func roots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // PEM cannot say that one is trusted only up to a date
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// pack makes an image of the binary and the roots. It holds no timestamp, so the same binary
// gives the same digest.
func pack(arch, binaryPath string) (v1.Image, error) {
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return nil, err
	}
	content := fstest.MapFS{entrypoint: {Data: binary, Mode: 0o755}, rootsFile: {Data: roots(), Mode: 0o644}}
	for dir := path.Dir(rootsFile); dir != "."; dir = path.Dir(dir) {
		content[dir] = &fstest.MapFile{Mode: fs.ModeDir | 0o755}
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	if err := errors.Join(archive.AddFS(content), archive.Close()); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files.Bytes())), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint:   []string{"/" + entrypoint},
			User:         "65532:65532",
			ExposedPorts: map[string]struct{}{"8443/tcp": {}, "8080/tcp": {}},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func pushIndex(tag name.Tag, images []platformImage) error {
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, image := range images {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        image.Image,
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: image.arch}},
		})
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	fmt.Printf("%s@%s\n", tag, digest)
	return nil
}

func writeArchives(tag name.Tag, images []platformImage, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, image := range images {
		file := filepath.Join(dir, "image-"+image.arch+".tar")
		if err := tarball.WriteToFile(file, tag, image.Image); err != nil {
			return err
		}
		fmt.Println(file)
	}
	return nil
}
