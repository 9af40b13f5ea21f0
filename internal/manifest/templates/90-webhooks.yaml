# Applying this file turns admission on, so it comes last. Its rules are derived
# from what the server handles.
#if self
# The server fills in caBundle, and undoes other changes to these objects.
#end
#if static
# "${rawName} certs --inject" fills in caBundle.
#end
#if cert-manager
# cert-manager fills in caBundle.
#end
${mutating}
---
${validating}
