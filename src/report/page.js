
// The page's own small comforts: its menu, the maps' tabs and enlarged figures.
"use strict";
{
    const add = (parent, tag, properties) =>
        parent.appendChild(Object.assign(document.createElement(tag), properties));

    for (const section of document.querySelectorAll("section"))
        if (section.offsetParent)
            add(document.querySelector("nav"), "a",
                {href: `#${section.id}`, textContent: section.querySelector("h2").textContent});

    const views = [...document.querySelectorAll(".view")];
    const choose = chosen => views.forEach((view, i) => {
        view.hidden = view !== chosen;
        tabs[i].setAttribute("aria-pressed", view === chosen);
    });
    const tabs = views.map(view => add(document.querySelector(".tabs"), "button",
        {textContent: view.dataset.name, hidden: views.length < 2, onclick: () => choose(view)}));
    choose(views[0]);

    const dialog = document.querySelector("dialog");
    dialog.onclick = () => dialog.close();
    for (const image of document.querySelectorAll("figure img")) {
        image.onclick = () => {
            Object.assign(dialog.firstElementChild, {src: image.src, alt: image.alt});
            dialog.showModal();
        };
        image.onkeydown = event => event.key === "Enter" && image.click();
    }
}
