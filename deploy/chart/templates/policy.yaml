{{- $configMap := printf "%s-policy" (include "usher.name" .) -}}

{{- $files := merge (dict) .Values.policies -}}
{{- with .Values.policy -}}
  {{- if hasKey $files "policy.yaml" -}}
    {{- fail "policy is stored as policy.yaml, which policies has too: give that file another name" -}}
  {{- end -}}
  {{- $_ := set $files "policy.yaml" . -}}
{{- end -}}
{{- if not $files -}}
  {{- /* Only the image knows whether it has Go handlers. If so, it passes over a file of this name. */ -}}
  {{- $starter := "starter-unless-handlers.yaml" -}}
  {{- $live := lookup "v1" "ConfigMap" .Release.Namespace $configMap | default dict -}}
  {{- $own := without (keys ($live.data | default dict) ($live.binaryData | default dict)) $starter "starter.yaml" -}}
  {{- if and $own (not .Values.revertToStarter) -}}
    {{- fail "the release has a policy, and this upgrade gives none: add --reset-then-reuse-values to keep it, --set-file policy=FILE to change it, or --set revertToStarter=true to drop it" -}}
  {{- end -}}
  {{- $_ := set $files $starter (.Files.Get "files/starter.yaml") -}}
{{- end -}}

{{- /* Files keep their names if the server would load each of them. Otherwise they are numbered, which keeps their order. */ -}}
{{- $names := keys $files | sortAlpha -}}
{{- $numbered := false -}}
{{- range $names -}}
  {{- $numbered = or $numbered (not (regexMatch `^[-\w][-.\w]{0,200}\.(yaml|yml|json)$` .)) -}}
{{- end -}}

{{- $data := dict -}}
{{- $binaryData := dict -}}
{{- $size := 0 -}}
{{- range $i, $name := $names -}}
  {{- $given := get $files $name -}}
  {{- $size = add $size (len $given) -}}
  {{- /* Helm stores a release's values as JSON, which would garble other encodings. */ -}}
  {{- if ne $given (list $given | toJson | fromJsonArray | first) -}}
    {{- fail (printf "the policy file %q is not UTF-8, which Helm needs: save it as UTF-8" $name) -}}
  {{- end -}}
  {{- $key := $name -}}
  {{- if $numbered -}}
    {{- $stem := regexReplaceAll `[^-\w]+` (trimSuffix (ext $name) $name) "_" -}}
    {{- $key = printf "%0*d-%.200s.yaml" (len $names | toString | len) (add1 $i) $stem -}}
  {{- end -}}
  {{- /* A file is written as text if it reads back the same. Helm deletes "<no value>" from what it renders. */ -}}
  {{- $text := $given | trimPrefix "\ufeff" | replace "\r\n" "\n" -}}
  {{- $read := printf "data:\n%s\nend: 1" (dict "text" $text | toYaml | indent 2) | replace "<no value>" "" | fromYaml -}}
  {{- if eq $text (get ($read.data | default dict) "text") -}}
    {{- $_ := set $data $key $text -}}
  {{- else -}}
    {{- $_ := set $binaryData $key (b64enc $given) -}}
  {{- end -}}
{{- end -}}
{{- if gt $size 1048576 -}}
  {{- fail (printf "the policy has %d bytes, and a ConfigMap holds at most 1048576" $size) -}}
{{- end -}}

# The server loads a changed policy without a restart.
apiVersion: v1
kind: ConfigMap
{{- with $data }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $binaryData }}
binaryData: {{- toYaml . | nindent 2 }}
{{- end }}
{{- /* Last, because Helm trims the end of a document. */}}
metadata:
  name: {{ $configMap }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "usher.labels" . | nindent 4 }}
