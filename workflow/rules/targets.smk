"""What users ask for by name."""

for study in study_names():

    rule:
        name:
            study
        localrule: True
        input:
            finished(study),


rule verify:
    """Check the hashes of every freeze, protocol and artifact."""
    localrule: True
    log:
        ".qreferee/verify.log",
    params:
        script=script_command("verify.py"),
    shell:
        logged("{params.script}")


rule tables:
    """Regenerate every table from stored artifacts, with the archived source."""
    localrule: True
    log:
        ".qreferee/tables.log",
    params:
        script=script_command("tables.py"),
    shell:
        logged("{params.script}")
