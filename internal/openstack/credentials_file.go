package openstack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/mergekey"

	"github.com/berth/berth/internal/support/texts"
	"github.com/berth/berth/internal/support/yamlfile"
)

const maxCloudsFileBytes = 4 << 20

// section is a map of clouds.yaml. Its values are strings, lists and further maps.
type section map[string]any

func (s section) text(key string) string {
	text, _ := s[key].(string)
	return text
}

func (s section) child(key string) section { return asSection(s[key]) }

func asSection(value any) section {
	child, _ := value.(map[string]any)
	return child
}

// list takes a single value for a list of one.
func (s section) list(key string) []any {
	if list, ok := s[key].([]any); ok || s[key] == nil {
		return list
	}
	return []any{s[key]}
}

// with returns s with the values of another section laid over its own, map by map.
func (s section) with(over section) section {
	merged := map[string]any{}
	for _, layer := range []section{s, over} {
		for key, value := range layer {
			if child := asSection(value); child != nil {
				value = map[string]any(asSection(merged[key]).with(child))
			}
			if value != nil {
				merged[key] = value
			}
		}
	}
	return merged
}

// underscored spells the keys of a cloud's entry with _ in place of -.
func (s section) underscored() section {
	spelled := section{}
	for key, value := range s {
		if key == "auth" && asSection(value) != nil {
			value = map[string]any(asSection(value).underscored())
		}
		spelled[strings.ReplaceAll(key, "-", "_")] = value
	}
	return spelled
}

// cloudFiles reads clouds.yaml and its companions.
type cloudFiles struct {
	read []string
	// unreadable are passed over, as by the client, and named if the cloud turns out incomplete.
	unreadable []string
}

// entry returns a cloud's entry, with its secrets from secure.yaml, over its profile from clouds-public.yaml.
func (f *cloudFiles) entry(name string) (section, error) {
	clouds, err := f.first("clouds", os.Getenv("OS_CLIENT_CONFIG_FILE"))
	secure, secureErr := f.first("secure", os.Getenv("OS_CLIENT_SECURE_FILE"))
	if err = cmp.Or(err, secureErr); err != nil {
		return nil, err
	}
	entry := clouds.with(secure).child("clouds").child(name)
	switch {
	case len(f.read) == 0:
		return nil, fmt.Errorf("there is no clouds.yaml in %s", strings.Join(searchPath(), ", "))
	case entry == nil:
		return nil, errors.New("it is not listed under clouds")
	}
	profileName := cmp.Or(entry.text("profile"), entry.text("cloud"))
	if profileName == "" {
		return entry.underscored(), nil
	}
	public, err := f.first("clouds-public", "")
	profile := public.child("public-clouds").child(profileName)
	if entry = entry.underscored(); err == nil && profile == nil &&
		cmp.Or(entry.child("auth").text("auth_url"), entry.text("auth_url"), os.Getenv("OS_AUTH_URL")) == "" {
		err = fmt.Errorf("no clouds-public.yaml has the profile %q, and Berth has none built in; give auth.auth_url",
			profileName)
	}
	if entry["region_name"] != nil {
		delete(profile, "regions")
	}
	return profile.underscored().with(entry), err
}

func searchPath() []string {
	home, _ := os.UserHomeDir() // A service may have none.
	dirs := []string{"."}
	for _, dir := range []string{
		os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"),
		cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg"), "/etc",
	} {
		if filepath.IsAbs(dir) {
			dirs = append(dirs, filepath.Join(dir, "openstack"))
		}
	}
	return dirs
}

// first reads the named file, which must be there, or else the first of a kind on the search path.
func (f *cloudFiles) first(kind, named string) (section, error) {
	if named != "" {
		return f.parse(named)
	}
	for _, dir := range searchPath() {
		for _, extension := range []string{".yaml", ".yml", ".json"} {
			path := filepath.Join(dir, kind+extension)
			switch file, err := f.parse(path); {
			case errors.Is(err, fs.ErrPermission):
				if _, err := os.Stat(path); err == nil || extension == ".yaml" && kind == "clouds" {
					f.unreadable = append(f.unreadable, path)
				}
			case !errors.Is(err, fs.ErrNotExist):
				return file, err
			}
		}
	}
	return section{}, nil
}

func (f *cloudFiles) parse(path string) (section, error) {
	data, err := texts.ReadFile(path, maxCloudsFileBytes)
	if err != nil {
		return nil, err
	}
	root, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	if err := keepSpelling(path, root); err != nil {
		return nil, err
	}
	mergeAsPyYAML(root)
	var file map[string]any
	// As in PyYAML, the last of a repeated key wins, and every << of a map counts.
	everyMerge := yaml.WithPlugin(mergekey.New(mergekey.WithMultiple("combine")))
	if err := root.Load(&file, yaml.WithUniqueKeys(false), everyMerge); err != nil {
		return nil, yamlfile.Explain(path, data, err)
	}
	f.read = append(f.read, path)
	return file, nil
}

// keepSpelling makes text of every scalar, so that the password 0123 stays so.
func keepSpelling(path string, n *yaml.Node) error {
	if yamlfile.Swallowed(n) {
		return fmt.Errorf("%s:%d: a value that starts with ! or & must be in quotes", path, n.Line)
	}
	if n.Kind == yaml.ScalarNode && !yamlfile.IsMerge(n) && !yamlfile.IsNull(n) {
		n.Tag = "!!str"
	}
	for _, child := range n.Content {
		if err := keepSpelling(path, child); err != nil {
			return err
		}
	}
	return nil
}

// mergeAsPyYAML rewrites the maps that the library would read otherwise than the openstack client does.
func mergeAsPyYAML(n *yaml.Node) {
	for _, child := range n.Content {
		mergeAsPyYAML(child)
	}
	if n.Kind != yaml.MappingNode {
		return
	}
	var own, merges [][]*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		if !yamlfile.IsMerge(key) {
			own = append(own, pair)
			continue
		}
		if merges = append(merges, pair); value.Kind == yaml.AliasNode && value.Alias.Kind == yaml.SequenceNode {
			// The library refuses "<<: *list". The new map stays behind the alias, where it detects a cycle.
			value.Alias = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value.Alias}}
		}
	}
	slices.Reverse(merges) // Of two <<, the later wins in PyYAML, and the earlier in the library.
	n.Content = slices.Concat(append(own, merges...)...)
}

// String names the files, for an error.
func (f *cloudFiles) String() (text string) {
	if len(f.read) > 0 {
		text = " in " + strings.Join(f.read, " and ")
	}
	if len(f.unreadable) > 0 {
		text += " (no permission to read " + strings.Join(f.unreadable, ", ") + ")"
	}
	return text
}
