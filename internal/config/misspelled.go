package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/berth/berth/internal/config/oslo"
)

// A nova.conf is full of keys that are not Berth's, so an unknown one is no error.
// The warnings here are for those that seem to be meant for Berth.

// maxCheckedKeys bounds the time that takes. Nova has about a thousand options.
const maxCheckedKeys = 10_000

var separators = strings.NewReplacer("-", "_", ".", "_", " ", "_")

func fold(name string) string { return separators.Replace(strings.ToLower(strings.TrimSpace(name))) }

// resembles reports names that differ in case and separators, and by one typing mistake or, if long, two.
func resembles(written, known string) bool {
	mistakes := min(len(known)/5, 2)
	if len(written) > len(known)+mistakes+2 || len(written) < len(known)-mistakes {
		return false
	}
	return levenshtein.ComputeDistance(fold(written), fold(known)) <= mistakes
}

// intended returns the option that an ignored key of a .conf file was probably meant for, or nil.
func (s *keySpace) intended(section, name string) *option {
	// Nova's other sections have a timeout or a token of their own.
	forScheduling := slices.Contains([]string{"default", "scheduler", multiplierSection, "berth"}, fold(section))
	if name = fold(name); name == "shutdown_timeout" && section == oslo.DefaultSection {
		return nil // It is the one name that Nova and Berth use for different things.
	}
	tests := []func(*option) bool{
		func(o *option) bool { return name == o.name && resembles(section, o.confSection()) },
		func(o *option) bool { return name == o.name && (forScheduling || s.isDistinctive(o)) },
		func(o *option) bool { return forScheduling && name == fold(o.key()) },
		func(o *option) bool {
			return resembles(section, o.confSection()) && (o.isFreeSection() || resembles(name, o.name))
		},
	}
	for _, test := range tests {
		// Names such as host, connection and transport_url mean other things in Nova's other sections.
		if i := slices.IndexFunc(s.options, func(o *option) bool { return !o.lenient && test(o) }); i >= 0 {
			return s.options[i]
		}
	}
	return s.lookup(multiplierSection, name)
}

// isDistinctive reports an option of Nova's whose name no other section has a use for.
func (s *keySpace) isDistinctive(o *option) bool {
	return s.sharedWithNova[o.section] && strings.Contains(o.name, "_")
}

func (r *confReader) warnIfMisspelled(e confEntry) {
	switch o := schema().intended(e.Section, e.Key); {
	case o == nil:
	case o.isFreeSection():
		r.layers.warn(e.origin, "the section %q has no effect; did you mean [%s]?", e.Section, o.name)
	default:
		r.layers.warn(e.origin, "%q has no effect in the section %.60q; did you mean [%s] %s?",
			e.Key, e.Section, o.confSection(), o.name)
	}
}

// warnIfIndented reports one of Berth's keys that has become part of an ignored value above it.
func (r *confReader) warnIfIndented(e confEntry) {
	for i, line := range strings.Split(e.Value, "\n")[1:] {
		name, _, _ := strings.Cut(line, "=")
		if o := schema().lookup(ourSection(e.Section), strings.TrimSpace(name)); o != nil {
			r.layers.warn(e.file.at(e.Line+1+i),
				"%s has no effect, as an indented line continues the value above it", o.name)
		}
	}
}

// warnOfStrayVariable reports a variable that is no setting's, but names a section or a flag or is like a setting's.
func (l *layers) warnOfStrayVariable(name string) {
	rest := strings.TrimPrefix(fold(name), "berth_")
	if slices.ContainsFunc(schema().options, func(o *option) bool {
		return o.section != "" && strings.HasPrefix(rest, o.section+"_") ||
			resembles(rest, strings.TrimPrefix(o.variable(), "BERTH_")) ||
			rest != "" && rest == fold(o.tag.Get("flag")) || rest == o.name && schema().isDistinctive(o)
	}) {
		l.warn(origin{place: name}, "names no setting, and is ignored")
	}
}

// warnOfSkippedFiles reports a directory that gave no file, or whose berth.yaml was not read.
func (l *layers) warnOfSkippedFiles(paths []string, docs []*document) {
	for _, dir := range paths {
		entries, err := os.ReadDir(dir)
		if err != nil {
			continue // It is a file.
		}
		read, warnings := map[string]bool{}, len(l.warnings)
		for _, d := range docs {
			if filepath.Dir(d.path) == filepath.Clean(dir) {
				read[filepath.Base(d.path)] = true
			}
		}
		for _, e := range entries {
			name := e.Name()
			if isYAML(name) && !read[name] && (len(read) == 0 || strings.HasPrefix(name, "berth")) {
				l.warn(origin{place: filepath.Join(dir, name)},
					"is not read, as a directory stands for its *.conf files; give it a --config of its own")
			}
		}
		if len(read) == 0 && len(l.warnings) == warnings {
			l.warn(origin{place: dir}, "the directory has no *.conf file")
		}
	}
}

// unknownKey names the key only if it looks like one, and not like a stray secret.
func unknownKey(at origin, section, name string) error {
	what := "unknown key"
	if pluginName.MatchString(name) {
		what = fmt.Sprintf("unknown key %q", joinKey(section, name))
	}
	return fmt.Errorf("%s: %s; known here: %s", at.place, what, strings.Join(schema().names(section), ", "))
}
