for study in study_names():

    rule:
        name:
            study
        localrule: True
        input:
            finished(study),


rule verify:
    localrule: True
    params:
        command=qreferee_command("qreferee", "verify"),
    shell:
        "{params.command}"


rule tables:
    localrule: True
    params:
        command=qreferee_command("qreferee", "tables", "--archived"),
    shell:
        "{params.command}"
