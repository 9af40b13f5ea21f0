package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// prose is a Markdown file without its code blocks, in which brackets and # mean other things.
func prose(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(string(text), "")
}

// anchors are the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	seen := map[string]int{}
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(prose(t, page), -1) {
		words := regexp.MustCompile(`[^\pL\pN_ -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		name := strings.ReplaceAll(words, " ", "-")
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprint(name, "-", seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}

// manual lists the Markdown files that a user reads.
func manual(t *testing.T) []string {
	pages := []string{"README.md", "CHANGELOG.md", filepath.Join("testdata", "README.md")}
	for _, folder := range []string{"docs", "examples", "deploy"} {
		require.NoError(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == ".md" {
				pages = append(pages, path)
			}
			return err
		}))
	}
	return pages
}

func TestNoPageHasOver2500Words(t *testing.T) {
	for _, page := range manual(t) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		assert.LessOrEqual(t, len(strings.Fields(string(text))), 2500, "split %s by topic", page)
	}
}

func TestEveryLinkResolvesAndEveryPageIsLinked(t *testing.T) {
	pages := manual(t)
	linked := map[string]bool{}
	for _, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(prose(t, page), -1) {
			file, anchor := page, link[2]
			if link[1] != "" {
				file = filepath.Join(filepath.Dir(page), link[1])
				linked[file] = true
			}
			_, err := os.Stat(file)
			if assert.NoError(t, err, page) && anchor != "" {
				assert.Contains(t, anchors(t, file), anchor, "%s links to %s", page, file)
			}
		}
	}
	for _, page := range pages {
		assert.True(t, linked[page] || !strings.HasPrefix(page, "docs"), "no page links to %s", page)
	}
}
