#if manifestsRegister
# Applying this file turns admission on, so it comes last. Its rules are derived
# from what the server handles.
#end
#if serverRegisters
# The server adds its own entries once it can answer them. An apply leaves those alone.
#end
#if self
# The server fills in caBundle, and undoes other changes to these objects.
#end
#if static
# "${rawProgram} certs --inject" fills in caBundle.
#end
#if cert-manager
# cert-manager fills in caBundle. The server undoes other changes to these objects.
#end
${configurations}
