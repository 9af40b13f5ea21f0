package gatekeeper

import (
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/importer/internal/source"
)

func volumes() model.Path { return model.Pod("spec", "volumes") }

func volumeTypes(k *constraint) []model.Rule {
	allowed := k.Get("volumes").Texts()
	if !k.Get("volumes").Exists() || slices.Contains(allowed, "*") {
		return nil
	}
	return onCreate(requiring(model.Every(volumes(), func(volume model.Path) model.Condition {
		known, _ := model.Keys(volume, func(key model.Path) model.Condition { return among(key, append([]string{"name"}, allowed...)) })
		return known
	}), "Pod"))
}

func flexVolumes(k *constraint) []model.Rule {
	list := k.Get("allowedFlexVolumes")
	drivers := slice.Map(list.Items(), func(item *source.Node) string { return item.Get("driver").Required().Text() })
	return onCreate(requiring(ifGiven(list, model.EveryWhere(volumes(), func(volume model.Path) (where, require model.Condition) {
		return model.Present(volume.Field("flexVolume")), among(volume.Field("flexVolume", "driver"), drivers)
	})), "Pod"))
}

func hostFilesystem(k *constraint) []model.Rule {
	k.followsRego("takes /var/log for a prefix of /var/logs")
	folders := map[bool][]string{} // by whether they must be mounted read-only
	for _, item := range k.Get("allowedHostPaths").Items() {
		prefix, readOnly := item.Get("pathPrefix").Required(), item.Get("readOnly").Bool()
		folder := strings.Trim(prefix.Text(), "/")
		if folder == "" && prefix.Text() != "/" {
			prefix.Refuse(source.Invalid("%s names no folder", prefix.Path()))
		}
		folders[readOnly] = append(folders[readOnly], folder)
	}
	return onCreate(requiring(model.EveryWhere(volumes(), func(volume model.Path) (where, require model.Condition) {
		path := volume.Field("hostPath", "path")
		onlyRead := model.EveryWhere(model.Container("volumeMounts"), func(mount model.Path) (where, require model.Condition) {
			return model.Equals(mount.Field("name"), model.Ref(volume.Field("name"))), model.Equals(mount.Field("readOnly"), model.Bool(true))
		})
		return model.Present(volume.Field("hostPath")), model.Any(below(path, folders[false]), model.All(below(path, folders[true]), onlyRead))
	}), "Pod"))
}

// below holds for one of the folders and all in them. They have no slash at either end.
func below(path model.Path, folders []string) model.Condition {
	if len(folders) == 0 || slices.Contains(folders, "") {
		return model.Truth(len(folders) > 0)
	}
	return model.Regex(path, model.Text("(?s)/*("+strings.Join(slice.Map(folders, regexp.QuoteMeta), "|")+")(/.*)?"))
}
